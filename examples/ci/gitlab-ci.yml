# Add to .gitlab-ci.yml. It expects a clone of Jurat as the submodule tools/jurat, and the
# provider's key as a masked CI/CD variable.
jurat:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_SUBMODULE_STRATEGY: normal
  before_script:
    - pip install ./tools/jurat
  script:
    - jurat run --settle --strict --junit reports/junit.xml --html reports/report.html
  # The store keeps every model reply, so a later push pays only for what changed.
  cache:
    key: jurat-$CI_COMMIT_REF_SLUG
    paths: [.jurat]
    when: always
  artifacts:
    when: always
    expose_as: Jurat report
    paths: [reports/report.html]
    reports:
      junit: reports/junit.xml

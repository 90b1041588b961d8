# Add to .gitlab-ci.yml. It expects a clone of Jurat as the submodule tools/jurat, and the
# provider's key as a masked CI/CD variable.
jurat:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # This fills the cache that a new merge request starts from.
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_SUBMODULE_STRATEGY: normal
  timeout: 40m
  before_script:
    - pip install ./tools/jurat
  script:
    # Ended before the job's limit, the run fails like any other, and its replies are saved.
    - timeout 30m jurat run --settle --strict --junit reports/junit.xml --html reports/report.html
  after_script:
    # With run.jsonl a colleague can label the very outputs of this run.
    - if [ -f reports/junit.xml ]; then jurat export --whole reports/run.jsonl && jurat prune; fi
  # The store keeps every model reply, so a later push pays only for what changed.
  cache:
    key: jurat-$CI_COMMIT_REF_SLUG
    fallback_keys: [jurat-$CI_DEFAULT_BRANCH]
    # A merge request reads a protected branch's cache only with the next line, which lets it write there too.
    # unprotect: true
    paths: [.jurat]
    when: always
  artifacts:
    when: always
    expose_as: Jurat report
    paths: [reports/report.html, reports/run.jsonl]
    reports:
      junit: reports/junit.xml

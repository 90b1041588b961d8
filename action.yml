name: Jurat
description: Tell whether a change to an LLM application is safe to ship, in the job summary and the pull request.
branding:
  icon: check-square
  color: green

inputs:
  config:
    description: The project file.
    default: jurat.yaml
  strict:
    description: With `true`, an inconclusive verdict fails the job too.
    default: "false"
  settle:
    description: With `true`, an inconclusive verdict is settled for the cases at hand, by repeating them.
    default: "false"
  max-cost:
    description: Stop the run once it has cost this many US dollars.
    default: ""
  comment:
    description: "With `true`, keep one comment with the verdict on the pull request. Needs `pull-requests: write`."
    default: "false"
  extras:
    description: Jurat's optional parts to install, separated by commas, such as `local,parquet`.
    default: ""

outputs:
  verdict:
    description: "`pass`, `block`, `inconclusive` or `invalid`. Empty when there is none."
    value: ${{ steps.gate.outputs.verdict }}
  reports:
    description: The folder that holds report.html, summary.md, junit.xml, and run.jsonl for `jurat import`.
    value: ${{ steps.gate.outputs.reports }}

runs:
  using: composite
  steps:
    # Into the job's own Python, because Jurat imports the application that it tests.
    - name: Install Jurat
      shell: bash
      env:
        JURAT_EXTRAS: ${{ inputs.extras }}
      run: python -m pip install --quiet "${GITHUB_ACTION_PATH}${JURAT_EXTRAS:+[$JURAT_EXTRAS]}"

    - name: Run the gate
      id: gate
      shell: bash
      env:
        JURAT_CONFIG: ${{ inputs.config }}
        JURAT_STRICT: ${{ inputs.strict }}
        JURAT_SETTLE: ${{ inputs.settle }}
        JURAT_MAX_COST: ${{ inputs.max-cost }}
      run: bash "$GITHUB_ACTION_PATH/action/gate.sh"

    - name: Comment on the pull request
      if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request.number && steps.gate.outputs.reports }}
      shell: bash
      env:
        GITHUB_TOKEN: ${{ github.token }}
        JURAT_CONFIG: ${{ inputs.config }}
        JURAT_PULL_REQUEST: ${{ github.event.pull_request.number }}
        JURAT_REPORTS: ${{ steps.gate.outputs.reports }}
      run: python "$GITHUB_ACTION_PATH/action/comment.py"

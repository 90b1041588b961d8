# Save as .github/workflows/jurat.yml. It expects a clone of Jurat as the submodule tools/jurat.
name: Jurat

on:
  pull_request:
  # A pull request's cache is private to it. Only one that the default branch saved is open to all.
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: jurat-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      # If a system is your own Python code, install it here.

      # The store keeps every model reply, so a later push pays only for what changed. A cache cannot be
      # changed, so each run saves its own, and restores the newest of its pull request or else of main.
      - uses: actions/cache/restore@v4
        id: store
        with:
          path: .jurat
          key: jurat-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: jurat-

      - uses: ./tools/jurat
        id: jurat
        # Shorter than the job's limit, so that there is time to save the store.
        timeout-minutes: 30
        with:
          config: jurat.yaml
          settle: true
          strict: true
          comment: true
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      - name: Drop old runs from the store
        if: ${{ !cancelled() && steps.jurat.outputs.verdict }}
        continue-on-error: true
        run: python -m jurat prune

      # Each reply is saved as it arrives, so a run that was cancelled or timed out has some to keep too.
      - uses: actions/cache/save@v4
        if: ${{ always() && steps.store.outcome == 'success' }}
        with:
          path: .jurat
          key: ${{ steps.store.outputs.cache-primary-key }}

      # The reports, and run.jsonl for whoever labels this run. They hold every case and output.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.jurat.outputs.reports }}
        with:
          name: jurat-report
          path: ${{ steps.jurat.outputs.reports }}

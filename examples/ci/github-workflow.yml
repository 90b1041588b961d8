# Save as .github/workflows/jurat.yml. It expects a clone of Jurat as the submodule tools/jurat.
name: Jurat

on:
  pull_request:

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: jurat-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      # If a system is your own Python code, install it here.

      # The store keeps every model reply, so a later push pays only for what changed.
      - uses: actions/cache/restore@v4
        id: store
        with:
          path: .jurat
          key: jurat-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: jurat-

      - uses: ./tools/jurat
        id: jurat
        with:
          config: jurat.yaml
          settle: true
          strict: true
          comment: true
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: .jurat
          key: ${{ steps.store.outputs.cache-primary-key }}

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.jurat.outputs.reports }}
        with:
          name: jurat-report
          path: ${{ steps.jurat.outputs.reports }}

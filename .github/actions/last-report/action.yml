name: Last report
description: Puts the newest nightly report into results/last, if there is one.
runs:
  using: composite
  steps:
    - uses: actions/cache/restore@v4
      with:
        path: results/last
        key: report-${{ github.run_id }}
        restore-keys: report-

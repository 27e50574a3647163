name: Set up
description: Python and tox.
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v7
      with:
        python-version: "3.12"
        cache: pip
    - run: pip install tox
      shell: bash

name: Test

on:
  push:
  pull_request:
  schedule: # as a library's new release can break an installation with no change of ours
    - cron: "17 4 * * 1"

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        # The first calls `python3 run.py test`. The second installs as users do.
        script: [.ci/run, .ci/install wheel, .ci/install git, .ci/install lowest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: ${{ matrix.script }}

  other-systems:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # The tests that open a window need OpenGL, which only the Ubuntu job installs.
      - run: python run.py test -m "not gui"

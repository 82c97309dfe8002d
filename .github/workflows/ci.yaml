name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        part: [test, image, oldest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements/*.txt
      - uses: actions/cache@v4
        with:
          path: ~/.cache/cleaner
          key: programs-${{ matrix.part }}-${{ hashFiles('cleaner/sandbox/programs.py') }}
      - run: bash .ci/run ${{ matrix.part }}

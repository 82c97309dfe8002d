"""Runs the `cleaner` command for `python -m cleaner`."""

from cleaner.cli import main

main()

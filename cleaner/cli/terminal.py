"""Prints messages and progress on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cleaner.api.text import plain

QUIET_FOR = 5.0
LONGEST_LINE = 10_000


def complain(level: str, message: str) -> None:
    print(f"{level}: {plain(message, LONGEST_LINE)}", file=sys.stderr)


def say(message: str) -> None:
    print(plain(message, LONGEST_LINE), file=sys.stderr)


class _Lines(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"{record.levelname.lower()}: {plain(record.message, LONGEST_LINE)}"


def log_to_terminal(verbose: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines())
    logger = logging.getLogger("cleaner")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.DEBUG if verbose else logging.WARNING)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Shows a spinner on a terminal. Elsewhere it prints a line at most every QUIET_FOR seconds, if it is new."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("Starting") as spinner:
            yield lambda text: spinner.update(Text(plain(text)))
        return
    last, said = time.monotonic(), ""

    def tell(text: str) -> None:
        nonlocal last, said
        if time.monotonic() - last > QUIET_FOR and text != said:
            last, said = time.monotonic(), text
            say(text)

    yield tell

"""The callback by which long-running work reports its progress."""

from collections.abc import Callable

Progress = Callable[[str], None]


def quietly(text: str) -> None:
    """Discards progress."""

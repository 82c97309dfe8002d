"""How long work tells a terminal what it is doing."""

from collections.abc import Callable

Progress = Callable[[str], None]


def quietly(text: str) -> None:
    """Progress that nobody watches."""

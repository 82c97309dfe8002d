"""Keeps glibc from holding freed memory for each thread, as MALLOC_ARENA_MAX does in the image."""

import ctypes
import os
import sys
from contextlib import suppress

_M_ARENA_MAX = -8


def limit_arenas() -> None:
    """Call it before threads start. Without it, each one that has read a large page keeps that much memory."""
    if sys.platform == "linux" and "MALLOC_ARENA_MAX" not in os.environ:
        with suppress(AttributeError, OSError):  # Another C library.
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)

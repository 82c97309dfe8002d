"""Measures work by counting function calls, which a busy machine does not change."""

import sys
from itertools import count


def steps(work):
    counter = count()
    sys.setprofile(lambda *_: next(counter))
    try:
        work()
    finally:
        sys.setprofile(None)
    return next(counter)


def growth(prepare, size):
    """By how much the steps multiply when the size doubles: 2 is linear and 4 quadratic. `prepare` gives the work."""
    prepare(size // 4)()  # Imports and caches.
    return steps(prepare(2 * size)) / steps(prepare(size))

"""Stops two Cleaners in this process from each deleting one of a kept object's two owners, assuming the other stays.

Both would have that object among the dependents that they spare. So deletes wait for each other only if they spare
something in the same namespace, or the same cluster-scoped object.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cleaner.policy.cascade import Fallout

_ASK_EVERY = 0.5
_held: set[str] = set()
_changed = threading.Condition()


def spared_in(fallout: Fallout) -> set[str]:
    return {child.namespace or child.key for child, _ in fallout.spared}


@contextmanager
def alone_in(places: set[str], check: Callable[[], None]) -> Iterator[None]:
    """Takes all of them or none, so that no two callers wait for each other. `check` raises to end the wait."""
    while True:
        with _changed:
            if _changed.wait_for(lambda: _held.isdisjoint(places), _ASK_EVERY):
                _held.update(places)
                break
        check()
    try:
        yield
    finally:
        with _changed:
            _held.difference_update(places)
            _changed.notify_all()

"""The one lease algorithm. It elects the leader among replicas, and keeps two runs of one Cleaner apart.

No clocks are compared. The holder keeps changing a record on the API server. Another process takes over once it has
seen the record unchanged for `taken_after` seconds. The holder trusts the lease for less than that, counted from
before it sent its last renewal. The callers decide where the record is stored.
"""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path


def _machine() -> str:
    """Returns an id that two processes share only if they are in the same PID namespace."""
    try:
        boot, pids = Path("/proc/sys/kernel/random/boot_id").read_text(), Path("/proc/self/ns/pid").readlink()
    except OSError:
        return secrets.token_hex(6)
    return sha256(f"{os.uname().nodename}{boot}{pids}".encode()).hexdigest()[:12]


_MACHINE = _machine()
_OPEN: set[str] = set()  # The holders in this process that have not been closed.


class Lease:
    """One process's view of a lease. Close it when the process no longer wants the lease."""

    def __init__(self, trusted_for: float) -> None:
        self.holder = f"{_MACHINE}/{os.getpid()}/{secrets.token_hex(4)}"
        self._trusted_for, self._trusted_until = trusted_for, 0.0
        self._seen: object = None
        self._seen_since = 0.0
        _OPEN.add(self.holder)

    @property
    def trusted(self) -> bool:
        """Whether it is sure to hold the lease now."""
        return time.monotonic() < self._trusted_until

    @property
    def lapsed(self) -> bool:
        """Whether it held the lease and could not renew it in time."""
        return bool(self._trusted_until) and not self.trusted

    def may_take(self, holder: str | None, record: object, taken_after: float) -> bool:
        """Call it with every reading of the record. `holder` is whom the record names."""
        if record != self._seen:
            self._seen, self._seen_since = record, time.monotonic()
        if not holder or holder == self.holder or _is_dead(holder):
            return True
        return time.monotonic() - self._seen_since > taken_after

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Surrounds the request that takes or renews the lease. The block must raise if that did not succeed."""
        sent = time.monotonic()
        yield
        self._trusted_until = sent + self._trusted_for

    def distrust(self) -> None:
        self._trusted_until = 0.0

    def close(self) -> None:
        self.distrust()
        _OPEN.discard(self.holder)


def _is_dead(holder: str) -> bool:
    """There is no need to wait for a holder on this machine whose process has ended."""
    machine, _, rest = holder.partition("/")
    pid = rest.partition("/")[0]
    if machine != _MACHINE or not pid.isdecimal():
        return False
    if int(pid) == os.getpid():
        return holder not in _OPEN
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except (OSError, OverflowError):
        pass
    return False

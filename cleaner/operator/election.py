"""Elects one leader among the replicas that share a Lease object. `kube/lease.py` has the algorithm."""

import logging
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256

from cleaner.api.catalog import NAMESPACE
from cleaner.api.errors import CleanerError
from cleaner.api.names import PREFIX
from cleaner.api.objects import Kind, Obj
from cleaner.api.selectors import Requirement
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.lease import Lease

LEASE = Kind("coordination.k8s.io", "v1", "Lease", "leases", True)
LOOK_EVERY = 1.0
RENEW_EVERY = 2.0
PATIENCE = 4.0
TRUSTED_FOR = 9.0
# Taking over a dead leader's run lock needs 10 s more, and the whole failover must stay under 30 s.
TAKEN_AFTER = 12
log = logging.getLogger(__name__)


def spelling(selector: Iterable[Requirement]) -> str:
    """Returns a canonical form of a selector, whatever its order, its use of `=` or `in`, and its repeated terms."""
    merged: dict[tuple[str, str], set[str]] = {}
    others: set[Requirement] = set()
    for term in selector:
        if term.operator == "in":
            merged.setdefault((term.key, "in"), set(term.values)).intersection_update(term.values)
        elif term.operator == "notin":
            merged.setdefault((term.key, "notin"), set()).update(term.values)
        else:
            others.add(term)
    terms = [f"{key} {operator} ({','.join(sorted(values))})" for (key, operator), values in merged.items()]
    return ",".join(sorted([*terms, *map(str, others)]))


def lease_name(selector: Iterable[Requirement]) -> str:
    text = spelling(selector)
    return f"cleaner-{sha256(text.encode()).hexdigest()[:10]}" if text else "cleaner"


class Election:
    def __init__(self, cluster: Cluster, namespace: str, selector: tuple[Requirement, ...] = ()) -> None:
        self._cluster, self._namespace, self._selector = cluster.impatient(PATIENCE), namespace, selector
        self.name = lease_name(selector)
        self._lease = Lease(TRUSTED_FOR)
        self.identity = f"{socket.gethostname()}_{self._lease.holder}"
        self.refusal: str | None = None  # Why this replica could not lead even if it were alone.
        self._seen: Obj | None = None
        self._said = ""

    @property
    def leading(self) -> bool:
        return self._lease.trusted

    def serve(self, stopping: threading.Event, elected: Callable[[], None]) -> None:
        """Releases the Lease as soon as `stopping` is set, since this replica starts no delete after that."""
        while not stopping.is_set():
            led, renewed = self.leading, False
            try:
                renewed = self._try()
                self.refusal = None
            except CleanerError as error:
                self._failed(error)
            if self.leading and not led:
                elected()
            stopping.wait(RENEW_EVERY if renewed else LOOK_EVERY)
        self._lease.close()
        with suppress(CleanerError):
            lease = self._cluster.get(LEASE, self._namespace, self.name)
            if lease and _holder(lease) == self.identity:
                self._cluster.update(LEASE, lease | {"spec": lease["spec"] | {"holderIdentity": ""}})

    def _try(self) -> bool:
        try:
            return self._acquire()
        except ApiError as error:
            if error.code not in (403, 404) or self._cluster.get(NAMESPACE, None, self._namespace):
                raise
        if self._seen is None:  # Otherwise someone deleted the namespace on purpose.
            with suppress(ApiError):
                namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self._namespace}}
                self._cluster.create(NAMESPACE, namespace)
            if self._cluster.get(NAMESPACE, None, self._namespace):
                return self._acquire()
        with self._lease.writing():
            self._say(logging.WARNING, f"going on without a Lease, since there is no namespace {self._namespace}")
        return True

    def _acquire(self) -> bool:
        lease = self._cluster.get(LEASE, self._namespace, self.name)
        self._seen = lease or self._seen  # A deleted Lease must expire too, since its holder may not know yet.
        spec, holder = (self._seen or {}).get("spec") or {}, _holder(self._seen)
        promised = float(spec.get("leaseDurationSeconds") or TAKEN_AFTER)
        if not self._lease.may_take(holder.rpartition("_")[2] or holder, spec, promised):
            self._lease.distrust()
            self._say(logging.INFO, f"standing by; {holder} holds Lease {self._namespace}/{self.name}")
            return False
        write = self._cluster.update if lease else self._cluster.create
        with self._lease.writing():
            self._seen = write(LEASE, self._renewed(lease))
        self._say(logging.INFO, f"leading, with Lease {self._namespace}/{self.name}")
        return True

    def _renewed(self, lease: Obj | None) -> Obj:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = dict((lease or {}).get("spec") or {})
        if _holder(lease) != self.identity:
            spec |= {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", 0) + 1 if lease else 0}
        spec |= {"holderIdentity": self.identity, "leaseDurationSeconds": TAKEN_AFTER, "renewTime": now}
        metadata: Obj = {"namespace": self._namespace, "name": self.name}
        if self._selector:
            metadata["annotations"] = {f"{PREFIX}/cleaner-selector": spelling(self._selector)}
        return (lease or {"apiVersion": LEASE.api_version, "kind": LEASE.kind, "metadata": metadata}) | {"spec": spec}

    def _failed(self, error: CleanerError) -> None:
        if getattr(error, "code", None) == 409:
            return  # Another replica was quicker; the next look shows which.
        message = f"cannot use Lease {self._namespace}/{self.name}"
        if not error.transient:
            self.refusal = f"{message}: {error}"
            self._say(logging.ERROR, self.refusal)
        elif self._lease.lapsed:
            self._say(logging.WARNING, f"no longer leading: {message}")

    def _say(self, level: int, message: str) -> None:
        if message != self._said:
            self._said = message
            log.log(level, "%s", message)


def _holder(lease: Obj | None) -> str:
    return str(((lease or {}).get("spec") or {}).get("holderIdentity") or "")

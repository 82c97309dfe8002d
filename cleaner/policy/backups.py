"""Decides which objects a backup must hold, and which ones it cannot hold.

Some dependents are recreated by a controller, and need no copy. Having an owner does not prove that, so in doubt the
object is copied.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from cleaner.api.catalog import ENDPOINTS, SECRET, SERVICE, is_release
from cleaner.api.cleaner import CleanerSpec
from cleaner.api.documents import MAX_DEPTH, MIB
from cleaner.api.namespaced_cleaner import confined_to
from cleaner.api.objects import MAX_NESTING, GroupKind, Meta, Obj, is_secret, meta_of, nested_deeper, ref_of
from cleaner.api.viewable import VIEWABLE
from cleaner.policy.cascade import Fallout
from cleaner.policy.match import Match
from cleaner.policy.placeholders import facts_of, json_size, placeholder, template_digest
from cleaner.policy.reasons import Reason
from cleaner.policy.rollback_size import beyond_max_size

MAX_BYTES = 256 * 1024  # Of one object in a Report.
MAX_REQUEST_BYTES = 3 * MIB - 1024  # What the API server takes, less room for the annotations that a restore adds.
MAX_ANNOTATION_BYTES = 256 * 1024 - 256  # Likewise.
MAX_JSON_DEPTH = MAX_NESTING  # A deeper object was flattened when it was read.
HELD_BYTES = 8 * MIB  # As JSON.
USE_FILES = "set storeResourcePath to back it up there"
NOT_VIEWABLE = "is of a kind that the view role does not read, so no NamespacedReport may hold it"
_EVENTS = frozenset({("", "Event"), ("events.k8s.io", "Event")})
_REPLICA_SET = ("apps", "ReplicaSet")
_DEPLOYMENT = ("apps", "Deployment")
_SLICE_MAKERS = ("endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io")
_POD_MAKERS = {_REPLICA_SET, ("apps", "StatefulSet"), ("apps", "DaemonSet"), ("batch", "Job")}
_POD_MAKERS |= {("", "ReplicationController")}


def _is_current(replica_set: Obj, deployment: Obj | None) -> bool:
    """A Deployment makes only the ReplicaSet of its present template, and none while it is paused.

    The others are the history that `kubectl rollout undo` needs, whether or not they still have replicas.
    """
    if deployment is None or _spec(deployment).get("paused") or not _spec(replica_set).get("replicas"):
        return False
    return template_digest(replica_set) == template_digest(deployment)


def _is_generated(endpoint_slice: Obj, owner: Obj | None) -> bool:
    labels = endpoint_slice["metadata"].get("labels") or {}
    return labels.get("endpointslice.kubernetes.io/managed-by") in _SLICE_MAKERS


def _spec(obj: Obj) -> Obj:
    return obj.get("spec") or {}


# For each kind: the kinds of owner that recreate it, and a test for which of its objects they recreate. The test gets
# the owner too, if that is being copied.
_MAKERS: dict[GroupKind, tuple[set[GroupKind], Callable[[Obj, Obj | None], bool]]] = {
    ("", "Pod"): (_POD_MAKERS, lambda pod, owner: True),
    _REPLICA_SET: ({_DEPLOYMENT}, _is_current),
    ("discovery.k8s.io", "EndpointSlice"): ({SERVICE.group_kind, ENDPOINTS.group_kind}, _is_generated),
}


def obstacle(spec: CleanerSpec, match: Match, fallout: Fallout) -> Reason | None:
    """Returns why the Cleaner's backup cannot hold the object or one of its dependents, or None."""
    if not (spec.store_resource_path or spec.rollback):
        return None
    if match.obj and (why := cannot_hold(spec, match.obj)):
        return Reason("NoBackup", f"its backup cannot hold it: it {why}")
    if why := never_fits(spec, match):
        return Reason("NoBackup", f"its backup cannot hold it: {why}")
    for meta in () if spec.store_resource_path else fallout.taken:
        if confined_to(spec) and meta.ref.group_kind not in VIEWABLE and worth_reading(meta):
            return Reason("NoBackup", f"deleting it would take an object with it that {NOT_VIEWABLE}")
        if meta.ref.group_kind == SECRET.group_kind and worth_reading(meta):
            text = f"deleting it would take {meta.ref} with it, whose values never go into a Report"
            return Reason("NoBackup", f"{text}; {USE_FILES}")
    return None


def never_fits(spec: CleanerSpec, match: Match) -> str | None:
    """What no Report can hold goes only to storeResourcePath, and takes none of the budget."""
    return beyond_max_size(spec, match.obj) if spec.rollback and match.obj and not unfit(match.obj) else None


def cannot_hold(spec: CleanerSpec, obj: Obj) -> str | None:
    """Why the Cleaner's backup could not bring the object back, as the end of a sentence about it."""
    if facts := facts_of(obj):
        return facts.cannot_hold
    if confined_to(spec) and not (is_release(ref := ref_of(obj)) or ref.group_kind in VIEWABLE):
        return NOT_VIEWABLE
    if why := too_deep(obj, MAX_DEPTH if spec.store_resource_path else MAX_JSON_DEPTH):
        return why
    if not spec.store_resource_path and (why := unfit(obj)):
        return why if confined_to(spec) else f"{why}; {USE_FILES}"
    if json_size(obj) > MAX_REQUEST_BYTES:
        return "is about 3 MiB or more as JSON, which the API server would not take back"
    annotations = obj["metadata"].get("annotations") or {}
    if sum(len(f"{key}{value}".encode()) for key, value in annotations.items()) > MAX_ANNOTATION_BYTES:
        return "has about 256 KiB of annotations, which leaves no room for those that a restore adds"
    return None


def too_deep(obj: Obj, levels: int = MAX_DEPTH) -> str | None:
    if not nested_deeper(obj, levels):
        return None
    return f"is nested deeper than {levels} levels, and could not be read back; delete or change it by hand"


def unfit(obj: Obj) -> str | None:
    """Why a Report cannot hold the object, as the end of a sentence about it."""
    if is_secret(obj):
        return "is a Secret, whose values never go into a Report"
    return "is over 256 KiB, too large for a Report" if json_size(obj) > MAX_BYTES else None


def worth_reading(meta: Meta) -> bool:
    """False for Events, each Namespace's kube-root-ca.crt, what is terminating, and a Release, which is its records."""
    ref = meta.ref
    given = ref.group_kind == ("", "ConfigMap") and ref.name == "kube-root-ca.crt"
    return not (given or is_release(ref) or meta.terminating or ref.group_kind in _EVENTS)


def has_maker(meta: Meta) -> bool:
    """Whether it has an owner of a kind that recreates such objects."""
    makers = _MAKERS.get(meta.ref.group_kind)
    return makers is not None and any(owner.group_kind in makers[0] for owner in meta.owners)


def makes_endpoints(service: Obj) -> bool:
    """The Endpoints of any other Service are written by hand, or by an add-on."""
    return bool(_spec(service).get("selector")) and _spec(service).get("type") != "ExternalName"


class Allowance:
    """Lets the first objects for a backup stay whole, and gives placeholders for the rest.

    Threads share it without a lock. At worst, one more object stays whole.
    """

    def __init__(self, spec: CleanerSpec) -> None:
        self._spec, self._left = spec, HELD_BYTES

    def held(self, obj: Obj) -> Obj:
        size = json_size(obj) if self._left >= 0 else 0
        self._left -= size
        return obj if self._left >= 0 else placeholder(obj, cannot_hold(self._spec, obj))


class Remade:
    """Tells which objects of one deletion a controller makes again once the others are restored."""

    def __init__(self, objects: Iterable[Obj], taken: Iterable[Meta]) -> None:
        """`objects` are the match and those of `taken` that could be read."""
        self._objects: Mapping[tuple[str, ...], Obj] = {ref_of(obj).place: obj for obj in objects}
        replica_sets = (meta for meta in taken if meta.ref.group_kind == _REPLICA_SET)
        self._revisions = Counter(owner.place for meta in replica_sets for owner in meta.owners)

    def by_its_service(self, meta: Meta) -> bool:
        """True for generated Endpoints, which therefore need not be read."""
        service = self._objects.get(meta.follows.place) if meta.follows else None
        return meta.ref.group_kind == ENDPOINTS.group_kind and service is not None and makes_endpoints(service)

    def surely(self, obj: Obj) -> bool:
        makers = _MAKERS.get(ref_of(obj).group_kind)
        if makers is None or (kind := controller_of(obj)) not in makers[0]:
            return False
        owner = next(owner for owner in meta_of(obj).owners if owner.group_kind == kind)
        return makers[1](obj, self._objects.get(owner.place))

    def unread(self, meta: Meta) -> bool:
        """Judges an object that we may not read. A ReplicaSet is known to be current only if there is no other."""
        if meta.ref.group_kind != _REPLICA_SET:
            return has_maker(meta)
        owners = (owner.place for owner in meta.owners if owner.group_kind == _DEPLOYMENT)
        deployments = (self._objects.get(place) for place in owners if self._revisions[place] == 1)
        return any(found and not _spec(found).get("paused") and _is_observed(found) for found in deployments)


def _is_observed(deployment: Obj) -> bool:
    """Whether the controller has made the ReplicaSet of its present template."""
    return bool((deployment.get("status") or {}).get("observedGeneration") == deployment["metadata"].get("generation"))


def controller_of(obj: Obj) -> GroupKind | None:
    for owner in obj["metadata"].get("ownerReferences") or ():
        if owner.get("controller"):
            return owner["apiVersion"].rpartition("/")[0], owner["kind"]
    return None

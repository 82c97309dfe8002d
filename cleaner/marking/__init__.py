"""Puts our keep marker on an object, and takes our markers off."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from cleaner.api import names
from cleaner.api.catalog import CONFIG_MAP, NAMESPACE, NAMESPACE_KINDS, RELEASE, SECRET
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Kind, Meta, Obj, Ref, meta_of, ref_of
from cleaner.api.times import format_time, parse_time, utc_now
from cleaner.helm.records import history
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.marking.inside import Terminating, is_only_a_keeper, keepers_of, mark_inside
from cleaner.policy.copies import may_be_copy
from cleaner.policy.followers import leader_of
from cleaner.policy.markers import Markers
from cleaner.policy.releases import in_operation

OUR_MARKERS = (names.KEEP, names.KEEP_UNTIL, names.IGNORE, names.IGNORE_UNTIL)
OWNERS_FOLLOWED = 5  # How far up a chain of owners `keep` looks.


class TooLate(CleanerError):
    pass


class Marked(NamedTuple):
    marker: str  # As key=value.
    keeper: Ref | None = None  # The ConfigMap that has it in its Namespace's place.

    def __str__(self) -> str:
        return f"{self.marker}, on {self.keeper}" if self.keeper else self.marker


KEEPER_LIMITS = (
    "you may not change the Namespace, so the marker is on a ConfigMap in it. That stops every Cleaner from deleting "
    "the Namespace. It does not stop a Transform of the Namespace, or keep the objects in it from a Cleaner that "
    "matches them: keep those one by one"
)


def keep(
    cluster: Cluster, kind: Kind, namespace: str | None, name: str, span: timedelta | None, now: datetime
) -> Marked:
    """Sets the marker. A later keep-until is never shortened. A Namespace that may not be changed gets a keeper.

    Raises TooLate if the object is going already. It is marked all the same, which stops a Cleaner from finishing that.
    """
    key, end = (names.KEEP, None) if span is None else (names.KEEP_UNTIL, now + span)
    try:
        return Marked(_mark(cluster, kind, namespace, name, key, end))
    except ApiError as error:
        if error.code != 403 or kind.group_kind not in NAMESPACE_KINDS:
            raise
    try:
        keeper = mark_inside(cluster, name, key, partial(_not_shorter, format_time(end) if end else "true", end))
    except Terminating as error:
        raise TooLate(f"it is too late to keep {kind.kind} {name}, since {error}") from None
    except ApiError as error:
        raise error.during(f"you may not change {kind.kind} {name}, and cannot put a ConfigMap in it") from None
    return Marked(f"{key}={keeper['metadata']['annotations'][key]}", ref_of(keeper))


def _not_shorter(value: str, end: datetime | None, present: str | None) -> str:
    try:
        return present if end and present is not None and parse_time(present) > end else value
    except ValueError:
        return present or ""  # An unreadable time keeps for ever.


def _mark(cluster: Cluster, kind: Kind, namespace: str | None, name: str, key: str, end: datetime | None) -> str:
    obj = _get(cluster, kind, namespace, name)
    place, value = "annotations", format_time(end) if end else "true"
    if kind is RELEASE or (key in (obj["metadata"].get(place) or {}) and may_be_copy(obj, "annotations", key)):
        # Helm would drop the annotation, or it would still count as its owner's. A label cannot hold a time, so it gets
        # the next date.
        place, value = "labels", (end + timedelta(days=1)).date().isoformat() if end else value
    value = _not_shorter(value, end, (obj["metadata"].get(place) or {}).get(key))
    for holder_kind, holder in _holders(cluster, kind, obj):
        patched = cluster.patch(holder_kind, namespace, holder["metadata"]["name"], {"metadata": {place: {key: value}}})
    obj = _get(cluster, kind, namespace, name) if kind is RELEASE else patched
    if kind is RELEASE and obj["status"]["phase"] == "uninstalling":
        raise TooLate(f"it is too late to keep {ref_of(obj)}, since Helm is uninstalling it")
    if kind is RELEASE and in_operation(meta_of(obj)):
        raise CleanerError(
            f"Helm is at work on {ref_of(obj)}, and may drop the marker; keep it again when Helm is done"
        )
    if why := _going(cluster, marked := meta_of(obj)) or _leader_going(cluster, obj):
        raise TooLate(f"it is too late to keep {marked.ref}, since {why}; it has the marker, but will go all the same")
    return f"{key}={value}"


def unkeep(cluster: Cluster, kind: Kind, namespace: str | None, name: str) -> list[str]:
    """Takes our markers off, those of a Namespace's keepers too, and gives each as key=value. Other tools' stay."""
    keepers = keepers_of(cluster, name) if kind.group_kind in NAMESPACE_KINDS else None
    removed = [str(Marked(marker, ref_of(one))) for one in keepers or () for marker in _dismiss(cluster, one)]
    try:
        return [*_unmark(cluster, kind, namespace, name), *removed]
    except ApiError as error:
        # What this user may not take off the Namespace is named by `still_kept_by`.
        if error.code != 403 or keepers is None or not (removed or _namespace(cluster, name) is None):
            raise
        return removed


def _dismiss(cluster: Cluster, keeper: Obj) -> list[str]:
    """A keeper that has another tool's marker too is somebody's own."""
    meta = meta_of(keeper)
    foreign = any(marker.key not in OUR_MARKERS for marker, _, _ in Markers((), utc_now()).on(meta))
    if foreign or not is_only_a_keeper(keeper):
        return _take_off(cluster, CONFIG_MAP, keeper["metadata"])
    try:
        cluster.delete(CONFIG_MAP, meta)
    except ApiError as error:
        if error.code != 404:
            raise
    if meta.finalizers:  # It is still there, and its markers would go on holding.
        with suppress(ApiError):
            _take_off(cluster, CONFIG_MAP, keeper["metadata"])
    return [f"{key}={value}" for key, value in (*meta.annotations.items(), *meta.labels.items()) if key in OUR_MARKERS]


def _unmark(cluster: Cluster, kind: Kind, namespace: str | None, name: str) -> list[str]:
    holders = _holders(cluster, kind, _get(cluster, kind, namespace, name))
    return list(dict.fromkeys(marker for one, obj in holders for marker in _take_off(cluster, one, obj["metadata"])))


def _holders(cluster: Cluster, kind: Kind, obj: Obj) -> list[tuple[Kind, Obj]]:
    """A release's markers go on all its records, since a rollback takes the labels of an earlier revision."""
    records = history(cluster, ref_of(obj).namespace, ref_of(obj).name) if kind is RELEASE else None
    return [(kind, obj)] if records is None else [(SECRET, record) for record in reversed(records)]


def _take_off(cluster: Cluster, kind: Kind, metadata: Obj) -> list[str]:
    found = {
        place: ours
        for place in ("annotations", "labels")
        if (ours := {key: value for key, value in (metadata.get(place) or {}).items() if key in OUR_MARKERS})
    }
    if found:
        change = {place: dict.fromkeys(ours) for place, ours in found.items()}
        cluster.patch(
            kind, metadata.get("namespace"), metadata["name"], {"metadata": change | {"uid": metadata["uid"]}}
        )
    return [f"{key}={value}" for ours in found.values() for key, value in ours.items()]


def still_kept_by(cluster: Cluster, kind: Kind, namespace: str | None, name: str, now: datetime) -> list[str]:
    """The markers of other tools, and those of its Namespace, that hold the object against every Cleaner."""
    markers = Markers((), now)
    found = [
        f"{holder.ref}, which has the {words}" if is_keeper else f"its {words}"
        for holder, is_keeper in _bearers(cluster, kind, namespace, name)
        for _, words, _ in markers.on(holder)
    ]
    if home := _namespace(cluster, namespace):
        found += (
            f"Namespace {namespace}, which has the {words}" for marker, words, _ in markers.on(home) if marker.inherited
        )
    return found


def out_of_sight(cluster: Cluster, kind: Kind, name: str) -> list[str]:
    """Where a Namespace may have markers that this user cannot see."""
    if kind.group_kind not in NAMESPACE_KINDS:
        return []
    gaps = ["you may not read the Namespace, so a marker on it may still keep it"] * (not _namespace(cluster, name))
    if keepers_of(cluster, name) is None:
        gaps.append("you may not list its ConfigMaps, so a marker on one of them may still keep it")
    return gaps


def outlasting(
    cluster: Cluster, kind: Kind, namespace: str | None, name: str, marked: Marked, end: datetime
) -> list[str]:
    """Says what still keeps the object at `end`, apart from the marker that `keep` gave, and how to take it off."""
    markers, target = Markers((), end), f"{str(kind).lower()}/{name}{f' -n {namespace}' * bool(namespace)}"
    found = [
        (f"the {words} of {holder.ref}" if is_keeper else f"its {words}", held.key, target)
        for holder, is_keeper in _bearers(cluster, kind, namespace, name)
        for held, words, _ in markers.on(holder)
        if f" {marked.marker}" not in words
    ]
    if home := _namespace(cluster, namespace):
        inherited = ((held.key, words) for held, words, _ in markers.on(home) if held.inherited)
        found += ((f"the {words} of its Namespace", key, f"namespace/{namespace}") for key, words in inherited)
    return [f"{what} stays, and keeps it after that time; {_how_to_remove(key, target)}" for what, key, target in found]


def _bearers(cluster: Cluster, kind: Kind, namespace: str | None, name: str) -> list[tuple[Meta, bool]]:
    """The object and its keepers, as far as this user may read them, each with whether it is a keeper."""
    if kind.group_kind not in NAMESPACE_KINDS:
        return [(meta_of(_get(cluster, kind, namespace, name)), False)]
    own = _namespace(cluster, name)
    return [*([(own, False)] if own else ()), *((meta_of(one), True) for one in keepers_of(cluster, name) or ())]


def _how_to_remove(key: str, target: str) -> str:
    if key in OUR_MARKERS:
        return f"to take it off, run `cleaner unkeep {target}` and then this command again"
    return "it is another tool's marker, so take it off in the object's manifest or with kubectl"


def _leader_going(cluster: Cluster, obj: Obj) -> str | None:
    with suppress(CleanerError):  # The user may have rights on the object alone.
        if leader := leader_of(obj):
            found = cluster.get(cluster.kind(*leader.group_kind), leader.namespace, leader.name)
            if found and meta_of(found).terminating:
                return f"it goes with {leader}, which is being deleted"
    return None


def _going(cluster: Cluster, meta: Meta) -> str | None:
    if meta.terminating:
        return "it is terminating"
    if (home := _namespace(cluster, meta.ref.namespace)) and home.terminating:
        return "its Namespace is terminating"
    return f"its owner {meta.owners[0]} is being deleted" if _loses_owners(cluster, meta, OWNERS_FOLLOWED) else None


def _loses_owners(cluster: Cluster, meta: Meta, depth: int) -> bool:
    def takes_it(ref: Ref) -> bool:
        try:
            kind = cluster.kind(*ref.group_kind)
            found = cluster.get(kind, ref.namespace if kind.namespaced else None, ref.name)
        except CleanerError:
            return False  # The user may have rights on the object alone.
        if found is None or (owner := meta_of(found)).ref.uid != ref.uid:
            return True
        return "orphan" not in owner.finalizers if owner.terminating else _loses_owners(cluster, owner, depth - 1)

    return depth > 0 and bool(meta.owners) and all(map(takes_it, meta.owners))


def _namespace(cluster: Cluster, name: str | None) -> Meta | None:
    with suppress(CleanerError):
        if name and (found := cluster.get(NAMESPACE, None, name)):
            return meta_of(found)
    return None


def _get(cluster: Cluster, kind: Kind, namespace: str | None, name: str) -> Obj:
    obj = cluster.get(kind, namespace, name)
    if obj is None:
        where = f" in namespace {namespace}; name its namespace with -n" if kind.namespaced else ""
        raise BadInput(f"there is no {kind.kind} {name}{where}")
    return obj

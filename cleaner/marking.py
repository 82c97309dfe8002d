"""Puts our keep marker on an object, and takes our markers off."""

from contextlib import suppress
from datetime import datetime, timedelta

from cleaner.api import names
from cleaner.api.catalog import NAMESPACE, RELEASE, SECRET
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Kind, Meta, Obj, Ref, meta_of, ref_of
from cleaner.api.times import format_time, parse_time
from cleaner.helm.records import history
from cleaner.kube.cluster import Cluster
from cleaner.policy.copies import may_be_copy
from cleaner.policy.followers import leader_of
from cleaner.policy.markers import Markers
from cleaner.policy.releases import in_operation

OUR_MARKERS = (names.KEEP, names.KEEP_UNTIL, names.IGNORE, names.IGNORE_UNTIL)
OWNERS_FOLLOWED = 5  # How far up a chain of owners `keep` looks.


class TooLate(CleanerError):
    pass


def keep(cluster: Cluster, kind: Kind, namespace: str | None, name: str, span: timedelta | None, now: datetime) -> str:
    """Sets the marker, and gives it as key=value. A later keep-until is never shortened.

    Raises TooLate if the object is going already. It is marked all the same, which stops a Cleaner from finishing that.
    """
    obj = _get(cluster, kind, namespace, name)
    key, end = (names.KEEP, None) if span is None else (names.KEEP_UNTIL, now + span)
    place, value = "annotations", format_time(end) if end else "true"
    if kind is RELEASE or (key in (obj["metadata"].get(place) or {}) and may_be_copy(obj, "annotations", key)):
        # Helm would drop the annotation, or it would still count as its owner's. A label cannot hold a time, so it gets
        # the next date.
        place, value = "labels", (end + timedelta(days=1)).date().isoformat() if end else value
    if end and (present := (obj["metadata"].get(place) or {}).get(key)) is not None:
        try:
            value = present if parse_time(present) > end else value
        except ValueError:
            value = present  # An unreadable time keeps for ever.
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
    """Takes our markers off, and gives each as key=value. Other tools' markers stay."""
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
    found = [f"its {words}" for _, words, _ in markers.on(meta_of(_get(cluster, kind, namespace, name)))]
    if home := _namespace(cluster, namespace):
        found += (
            f"Namespace {namespace}, which has the {words}" for marker, words, _ in markers.on(home) if marker.inherited
        )
    return found


def outlasting(cluster: Cluster, kind: Kind, namespace: str | None, name: str, marker: str, end: datetime) -> list[str]:
    """Says what still keeps the object at `end`, apart from the `marker` that `keep` gave, and how to take it off."""
    markers, meta = Markers((), end), meta_of(_get(cluster, kind, namespace, name))
    found = [
        (f"its {words}", held.key, f"{str(kind).lower()}/{name}{f' -n {namespace}' * bool(namespace)}")
        for held, words, _ in markers.on(meta)
        if f" {marker}" not in words
    ]
    if home := _namespace(cluster, namespace):
        inherited = ((held.key, words) for held, words, _ in markers.on(home) if held.inherited)
        found += ((f"the {words} of its Namespace", key, f"namespace/{namespace}") for key, words in inherited)
    return [f"{what} stays, and keeps it after that time; {_how_to_remove(key, target)}" for what, key, target in found]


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

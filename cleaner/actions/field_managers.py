"""Gives an object's fields back to the field managers that had them before we wrote it.

The API server makes the writer the manager of every field that a create or an update sets, whatever `managedFields`
the request carries. Server-side apply, which Helm 4 uses, would then report conflicts with us, and would not remove a
field that a chart drops. Only a second write, which changes nothing but `managedFields`, can put that right.
"""

from collections.abc import Iterable, Iterator, Sequence

from cleaner.actions.fresh import REPLACES, UNDONE
from cleaner.api.errors import CleanerError
from cleaner.api.names import FIELD_MANAGER, IGNORE_UNTIL, PREFIX, RESTORED_FROM
from cleaner.api.objects import Kind, Obj, ref_of
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError

ATTEMPTS = 10  # Controllers write a new object's status several times in its first moments.
Field = tuple[str, ...]
_ANNOTATIONS = ("f:metadata", "f:annotations")
_OWNERS = ("f:metadata", "f:ownerReferences")
_ALWAYS_OURS = {(*_ANNOTATIONS, f"f:{key}") for key in (IGNORE_UNTIL, RESTORED_FROM, REPLACES, UNDONE)}


def give_back(cluster: Cluster, kind: Kind, live: Obj, *earlier: Obj) -> str | None:
    """Returns what the user must know if it fails. That matters only where a tool used server-side apply."""
    try:
        _write(cluster, kind, live, earlier)
    except CleanerError as error:
        if names := sorted({e["manager"] for obj in earlier for e in _entries(obj) if e.get("operation") == "Apply"}):
            return f"its fields were not given back to {', '.join(names)}, whose next apply may conflict ({error})"
    return None


def _write(cluster: Cluster, kind: Kind, live: Obj, earlier: Sequence[Obj]) -> None:
    ref = ref_of(live)
    for attempt in range(1, ATTEMPTS + 1):
        if not (entries := given_back(live, earlier)):
            return
        change = {"resourceVersion": live["metadata"]["resourceVersion"], "managedFields": entries}
        try:
            try:
                cluster.update(kind, live | {"metadata": live["metadata"] | change}, brief=True)
            except ApiError as error:
                if error.code != 403:
                    raise
                cluster.patch(kind, ref.namespace, ref.name, {"metadata": change})  # A Role may grant only this.
            return
        except ApiError as error:
            if error.code != 409 or attempt == ATTEMPTS:
                raise
        again = cluster.get(kind, ref.namespace, ref.name)
        if again is None or ref_of(again).uid != ref.uid:
            return
        live = again


def given_back(live: Obj, earlier: Sequence[Obj]) -> list[Obj] | None:
    """Returns the `managedFields` that `live` should have, or None if it has them.

    Each field that we manage goes to its managers in the first of `earlier` that has any for it. A field that had none,
    such as a default, gets none. We keep our own annotations, or an apply that drops the last of its own would take
    them along.
    """
    entries = {_identity(entry): entry for entry in _entries(live)}
    before = {identity: set(_fields(entry.get("fieldsV1") or {})) for identity, entry in entries.items()}
    us = _identity({"manager": FIELD_MANAGER, "operation": "Update", "apiVersion": live["apiVersion"]})
    if us not in entries or not any(map(_entries, earlier)):
        return None
    owned, left = before | {us: before[us] & _ALWAYS_OURS}, before[us] - _ALWAYS_OURS
    for obj in earlier:
        given: set[Field] = set()
        for entry in _entries(obj):
            fields = set(_with_new_owners(_fields(entry.get("fieldsV1") or {}), obj, live))
            # Fields of another API version have other paths, so those cannot be compared with ours.
            comparable = entry.get("apiVersion") == live["apiVersion"]
            if entry.get("subresource") != "status" and (fields := fields & left if comparable else fields):
                identity = _identity(entry)
                entries.setdefault(identity, entry)
                owned[identity] = owned.get(identity, set()) | fields
                given |= fields
        left -= given
    owned[us] |= {field for field in left if field[:2] == _ANNOTATIONS and field[-1].startswith(f"f:{PREFIX}/")}
    if owned == before:
        return None
    return [entries[identity] | {"fieldsV1": _tree(fields)} for identity, fields in owned.items() if fields]


def _entries(obj: Obj) -> list[Obj]:
    return obj["metadata"].get("managedFields") or []


def _identity(entry: Obj) -> tuple[object, ...]:
    """The server has one entry for a manager that applies, and one for each API version that a manager updates."""
    version = entry.get("apiVersion") if entry.get("operation") == "Update" else None
    return entry.get("manager"), entry.get("operation"), entry.get("subresource"), version


def _fields(tree: Obj, path: Field = ()) -> Iterator[Field]:
    """In FieldsV1, a field is in the set if it has no children, or has the child "."."""
    for key, children in tree.items():
        if children:
            yield from _fields(children, (*path, key))
        else:
            yield path if key == "." else (*path, key)


def _tree(fields: set[Field]) -> Obj:
    tree: Obj = {}
    # Children come first, so that their parent knows whether it needs the ".".
    for field in sorted(fields, reverse=True):
        node = tree
        for key in field:
            node = node.setdefault(key, {})
        if node:
            node["."] = {}
    return tree


def _with_new_owners(fields: Iterable[Field], old: Obj, live: Obj) -> Iterator[Field]:
    """An ownerReference is keyed by its UID, and a restored owner has a new one."""

    def keys(obj: Obj) -> dict[tuple[str, str], str]:
        owners = obj["metadata"].get("ownerReferences") or ()
        return {(owner["kind"], owner["name"]): f'k:{{"uid":"{owner["uid"]}"}}' for owner in owners}

    new = keys(live)
    renamed = {key: new.get(owner, key) for owner, key in keys(old).items()}
    for field in fields:
        yield tuple(renamed.get(key, key) for key in field) if field[:2] == _OWNERS else field

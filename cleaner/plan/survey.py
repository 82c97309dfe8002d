"""Reads what the cascade guard needs: every object's metadata, and the specs that link PVCs to other objects."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from cleaner.api.catalog import CLAIM, CRD, NAMESPACE, POD, REPORT, STATEFUL_SET, VOLUME, built_in
from cleaner.api.errors import CleanerError
from cleaner.api.objects import GroupKind, Kind, Meta, Obj, ref_of
from cleaner.api.selectors import name_is
from cleaner.api.status import CleanerStatus
from cleaner.kube.errors import ApiError
from cleaner.kube.source import Source
from cleaner.policy.copies import meta_with_copies
from cleaner.policy.inventories import INVENTORY_KINDS, Inventory, inventory_of
from cleaner.policy.removal import claim_names, deletes_claims
from cleaner.policy.ties import Fault, Scope, Survey

LISTS_AT_ONCE = 4
_READ_WHOLE = frozenset({STATEFUL_SET.group_kind, VOLUME.group_kind, *INVENTORY_KINDS})
_Whole = Obj | tuple[str, Inventory]  # An Application is large, so only its key and its inventory are held.
_Listed = tuple[list[Meta], list[_Whole]]


class Surveyor:
    def __init__(self, source: Source, marker_keys: frozenset[str], status: CleanerStatus) -> None:
        """`status` says what the Cleaner's last run could not list."""
        self._source, self._marker_keys, self._status = source, marker_keys, status
        self._witnessed: dict[tuple[GroupKind, str | None], list[Meta]] = {}
        self._kinds: dict[GroupKind, Kind] = {}
        self.last: tuple[Sequence[str] | None, Survey] | None = None  # With the namespaces that it covers.

    def witness(self, kind: Kind, namespace: str | None, page: list[Obj]) -> None:
        """Records a page of an unfiltered list that selection has read, so that it need not be read again."""
        if kind.group_kind not in _READ_WHOLE:
            self._witnessed.setdefault((kind.group_kind, namespace), []).extend(map(self._slim, page))

    def forget(self) -> None:
        self._witnessed = {}

    def survey(self, namespaces: Sequence[str] | None) -> Survey:
        """Reads cluster-scoped objects and those in `namespaces`. None means all namespaces."""
        catalog = self._source.catalog()
        kinds = catalog.stored("delete")
        found = Survey(unchecked=list(catalog.unavailable))
        for name in catalog.unavailable:
            found.faults += self._fault(name.partition("/")[0], name, f"the API {name} is not answering")
        found.defines = {f"{kind.plural}.{kind.group}": kind.group_kind for kind in kinds}
        self._kinds |= {kind.group_kind: kind for kind in kinds}
        # Reports are costly to list, and nothing in a namespace can take one with it.
        kinds = [kind for kind in kinds if namespaces is None or kind.group_kind != REPORT.group_kind]
        with ThreadPoolExecutor(LISTS_AT_ONCE) as pool:
            for kind, listed in zip(kinds, pool.map(partial(self._read, namespaces), kinds), strict=True):
                if isinstance(listed, CleanerError):
                    found.unchecked.append(str(kind))
                    if _is_forbidden(listed):
                        found.forbidden.append(str(kind))
                    else:
                        found.faults += self._fault(kind.group, str(kind), str(listed), kind.namespaced)
                else:
                    _add(found, listed)
        self._tie(found)
        self.last = namespaces, found
        return found

    def read_again(self, scopes: Iterable[Scope]) -> Survey:
        """Reads parts of what `survey` read. Here no failure is a lasting gap, since each of these lists has worked."""
        found, wanted = Survey(), list[tuple[Kind, Scope]]()
        for scope in scopes:
            if scope.kind:
                wanted += [(self._kinds[scope.kind], scope)] if scope.kind in self._kinds else []
                continue
            catalog = self._source.catalog()
            kinds = {kind.group_kind: kind for kind in catalog.stored("delete") if kind.namespaced}
            self._kinds |= kinds
            wanted += ((kind, scope) for kind in kinds.values())
            found.unchecked += catalog.unavailable
            found.faults += (Fault(name, f"the API {name} is not answering") for name in catalog.unavailable)

        def read(one: tuple[Kind, Scope]) -> _Listed | CleanerError:
            return self._list(one[0], one[1].namespace, one[1].name)

        with ThreadPoolExecutor(LISTS_AT_ONCE) as pool:
            for (kind, _), listed in zip(wanted, (pool.map if len(wanted) > 1 else map)(read, wanted), strict=True):
                if isinstance(listed, CleanerError):
                    found.unchecked.append(str(kind))
                    found.faults += [] if _is_forbidden(listed) else [Fault(str(kind), str(listed))]
                else:
                    _add(found, listed)
        return found

    def _fault(self, group: str, name: str, cause: str, namespaced: bool = True) -> list[Fault]:
        """Returns no Fault for an add-on's API that also failed in the last run.

        Such an API can stay broken for months, and must not stop all cleaning. Built-in APIs never get this exception.
        """
        if any(kind.group == group for kind in built_in().preferred()):
            return [Fault(name, cause, namespaced)]
        if name in self._status.unchecked_kinds and name not in self._status.forbidden_kinds:
            return []
        return [Fault(name, f"{cause}; if that fails in the next run too, the run goes on without it", namespaced)]

    def _tie(self, found: Survey) -> None:
        for meta in (meta for meta in found.objects.values() if meta.ref.kind in (CLAIM.kind, CRD.kind)):
            if meta.ref.group_kind == CLAIM.group_kind:
                _tie_to_pod(found, meta, self._source)
            elif meta.ref.group_kind == CRD.group_kind and meta.ref.name not in found.defines and self._source.live:
                found.unserved.add(meta.ref.name)

    def _read(self, namespaces: Sequence[str] | None, kind: Kind) -> _Listed | CleanerError:
        metas, whole = list[Meta](), list[_Whole]()
        everywhere = not kind.namespaced or namespaces is None or (kind.group_kind, None) in self._witnessed
        for namespace in (None,) if everywhere else namespaces or ():
            if (kind.group_kind, namespace) in self._witnessed:
                metas += self._witnessed[kind.group_kind, namespace]
            elif isinstance(listed := self._list(kind, namespace), CleanerError):
                return listed
            else:
                metas += listed[0]
                whole += listed[1]
        return metas, whole

    def _list(self, kind: Kind, namespace: str | None, name: str | None = None) -> _Listed | CleanerError:
        """Returns the error if this one kind cannot be listed. Raises if the whole server is in trouble."""
        metas, whole, lean = list[Meta](), list[_Whole](), kind.group_kind not in _READ_WHOLE
        try:
            for page in self._source.pages(
                kind, namespace, fields=(name_is(name),) if name else (), metadata_only=lean
            ):
                metas += map(self._slim, page)
                whole += () if lean else _inventories(page) if kind.group_kind in INVENTORY_KINDS else page
        except CleanerError as error:
            code = error.code if isinstance(error, ApiError) else None
            if code in (0, 401, 410, 429):
                raise
            # A CRD that was deleted since discovery took its objects with it.
            return ([], []) if code == 404 and self._is_gone(kind) else error
        return metas, whole

    def _is_gone(self, kind: Kind) -> bool:
        catalog = self._source.catalog()
        down = any(name.partition("/")[0] == kind.group for name in catalog.unavailable)
        return not down and catalog.get(*kind.group_kind) is None

    def _slim(self, obj: Obj) -> Meta:
        """Drops labels and annotations unless they hold a marker, since they are most of an object's metadata."""
        # A Namespace keeps its labels, since they are checked against namespaceSelector before each write.
        return meta_with_copies(obj, marks=None if obj["kind"] == NAMESPACE.kind else self._marker_keys)


def _add(found: Survey, listed: _Listed) -> None:
    found.objects |= {meta.ref.key: meta for meta in listed[0]}
    found.inventories |= dict(one for one in listed[1] if isinstance(one, tuple))
    for obj in (one for one in listed[1] if isinstance(one, dict)):
        spec, key = obj.get("spec") or {}, ref_of(obj).key
        if obj["kind"] != VOLUME.kind:
            if deletes_claims(obj, "whenDeleted"):
                found.claims[key] = claim_names(obj)
        elif bound := spec.get("claimRef"):
            found.bound |= {key: bound["uid"]} if bound.get("uid") else {}
            if spec.get("persistentVolumeReclaimPolicy") in ("Delete", "Recycle"):
                found.volumes[key] = bound.get("namespace"), bound.get("name")


def _inventories(page: list[Obj]) -> list[tuple[str, Inventory]]:
    return [(ref_of(obj).key, inventory) for obj in page if (inventory := inventory_of(obj))]


def _is_forbidden(error: CleanerError) -> bool:
    return isinstance(error, ApiError) and error.code == 403


def _tie_to_pod(found: Survey, claim: Meta, source: Source) -> None:
    for owner in claim.owners:
        if owner.group_kind == POD.group_kind and claim.ref.name.startswith(f"{owner.name}-"):
            pod = source.get(POD, owner.namespace, owner.name)
            volumes = (pod.get("spec") or {}).get("volumes") or () if pod else ()
            names = {f"{owner.name}-{volume.get('name')}" for volume in volumes if "ephemeral" in volume}
            if pod and claim.ref.name in names and pod["metadata"].get("uid") in (owner.uid, None):
                found.ephemeral[claim.ref.key] = ref_of(pod).key

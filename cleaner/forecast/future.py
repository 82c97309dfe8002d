"""A Source that shows the cluster after the deletions and Transforms that have been played so far."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import orjson

from cleaner.api.catalog import Catalog
from cleaner.api.objects import GroupKind, Kind, Obj, meta_of, ref_of
from cleaner.api.selectors import fields_match, labels_match
from cleaner.kube.manifests import in_default
from cleaner.kube.source import Selector
from cleaner.kube.wrapper import Wrapper


@dataclass
class Changes:
    """Keys are `Ref.key`."""

    gone: set[str] = field(default_factory=set)
    updated: dict[GroupKind, dict[str, Obj]] = field(default_factory=lambda: defaultdict(dict))


@dataclass(frozen=True)
class Future(Wrapper):
    changes: Changes = field(default_factory=Changes)
    # With `keeps`, each list is held, compressed, so that selecting again asks nothing more of the API server.
    keeps: bool = False
    account: tuple[str, str, bool] | None = None
    _kept: dict[object, Any] = field(default_factory=dict)
    _counts: list[int] = field(default_factory=lambda: [0])

    @property
    def served(self) -> int:
        """How many objects have been listed."""
        return self._counts[0]

    def as_account(self, namespace: str, name: str, *, confined: bool = False) -> Self:
        return replace(
            self, source=self.source.as_account(namespace, name, confined=confined), account=(namespace, name, confined)
        )

    def catalog(self) -> Catalog:
        if (key := ("catalog", self.account)) not in self._kept:
            self._kept[key] = self.source.catalog()
        found: Catalog = self._kept[key]
        return found

    def get(self, kind: Kind, namespace: str | None, name: str) -> Obj | None:
        obj = self.source.get(kind, namespace, name)
        if obj is None or (key := _key(obj)) in self.changes.gone:
            return None
        return self._without_dead_owners(self.changes.updated.get(kind.group_kind, {}).get(key, obj))

    def pages(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        labels: Selector = (),
        fields: Selector = (),
        metadata_only: bool = False,
    ) -> Iterator[list[Obj]]:
        gone, updated = self.changes.gone, self.changes.updated.get(kind.group_kind, {})
        for page in self._listed(kind, namespace, labels, fields, metadata_only):
            self._counts[0] += len(page)
            if gone or updated:
                page = [
                    self._without_dead_owners(obj)
                    for obj in page
                    if (key := _key(obj)) not in gone and key not in updated
                ]
            yield page
        shown = [
            self._without_dead_owners(obj)
            for key, obj in updated.items()
            if key not in gone
            and (not kind.namespaced or namespace in (None, in_default(kind, obj)["metadata"]["namespace"]))
            and labels_match(labels, obj["metadata"].get("labels") or {})
            and fields_match(fields, in_default(kind, obj))
        ]
        if shown:
            yield shown

    def _listed(
        self, kind: Kind, namespace: str | None, labels: Selector, fields: Selector, lean: bool
    ) -> Iterator[list[Obj]]:
        key = self.account, kind.api_version, kind.kind, namespace, labels, fields, lean
        if key in self._kept:
            yield from (orjson.loads(zlib.decompress(page)) for page in self._kept[key])
            return
        packed = []
        for page in self.source.pages(kind, namespace, labels=labels, fields=fields, metadata_only=lean):
            if self.keeps and self.live:
                packed.append(zlib.compress(orjson.dumps(page), 1))
            yield page
        if self.keeps and self.live:
            self._kept[key] = packed

    def _without_dead_owners(self, obj: Obj) -> Obj:
        """The garbage collector takes these references off, also when it orphans."""
        if not (references := obj["metadata"].get("ownerReferences")):
            return obj
        pairs = zip(references, meta_of(obj).owners, strict=True)
        left = [
            reference for reference, owner in pairs if self.changes.gone.isdisjoint((owner.key, "/".join(owner.place)))
        ]
        if len(left) == len(references):
            return obj
        metadata = {key: value for key, value in obj["metadata"].items() if key != "ownerReferences"}
        return obj | {"metadata": metadata | ({"ownerReferences": left} if left else {})}


def _key(obj: Obj) -> str:
    return str(obj["metadata"].get("uid") or ref_of(obj).key)

"""A Source whose lists hold only some named objects, so that a selection can be tried on them with few rights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from cleaner.api.catalog import EVENT, Catalog
from cleaner.api.objects import Kind, Obj, Ref
from cleaner.api.selectors import name_is
from cleaner.kube.schema import Schema
from cleaner.kube.source import Selector, Source


@dataclass(frozen=True)
class OnlyThese:
    source: Source
    refs: Sequence[Ref]

    @property
    def live(self) -> bool:
        return self.source.live

    def as_account(self, namespace: str, name: str) -> Source:
        return replace(self, source=self.source.as_account(namespace, name))

    def catalog(self) -> Catalog:
        return self.source.catalog()

    def kind(self, group: str, kind: str, version: str | None = None) -> Kind:
        return self.source.kind(group, kind, version)

    def get(self, kind: Kind, namespace: str | None, name: str) -> Obj | None:
        return self.source.get(kind, namespace, name)

    def schema(self, kind: Kind) -> Schema | None:
        return self.source.schema(kind)

    def log(self, namespace: str, pod: str, container: str, *, tail_lines: int, previous: bool) -> str:
        return self.source.log(namespace, pod, container, tail_lines=tail_lines, previous=previous)

    def pages(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        labels: Selector = (),
        fields: Selector = (),
        metadata_only: bool = False,
    ) -> Iterator[list[Obj]]:
        wanted = [ref for ref in self.refs if ref.group_kind == kind.group_kind and namespace in (None, ref.namespace)]
        for ref in wanted:
            named = (*fields, name_is(ref.name))
            yield from self.source.pages(kind, ref.namespace, labels=labels, fields=named, metadata_only=metadata_only)
        if kind.group_kind == EVENT.group_kind and not wanted and (namespace or fields):  # For a script's `events`.
            yield from self.source.pages(kind, namespace, labels=labels, fields=fields, metadata_only=metadata_only)

"""A Source whose lists are limited to one namespace, for the selectors of `scan -n`.

Safety checks must never read through it, since an object in another namespace can be the reason to keep one here.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from cleaner.api.catalog import EVENT, Catalog
from cleaner.api.objects import Kind, Obj
from cleaner.kube.errors import ApiError
from cleaner.kube.schema import Schema
from cleaner.kube.source import Selector, Source


@dataclass(frozen=True)
class OneNamespace:
    source: Source
    namespace: str
    # Whether cluster-scoped kinds are listed too, as far as the user may list them.
    cluster_scoped: bool = False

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
        if kind.namespaced:
            # A rule on the Namespace itself may read its Events, which are stored in `default`.
            if namespace in (None, self.namespace) or (self.cluster_scoped and kind.group_kind == EVENT.group_kind):
                where = namespace or self.namespace
                yield from self.source.pages(kind, where, labels=labels, fields=fields, metadata_only=metadata_only)
        elif self.cluster_scoped:
            try:
                yield from self.source.pages(kind, labels=labels, fields=fields, metadata_only=metadata_only)
            except ApiError as error:
                if error.code != 403:
                    raise

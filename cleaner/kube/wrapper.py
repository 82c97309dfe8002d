"""The base of Sources that change what another Source lists, and hand on all else."""

from dataclasses import dataclass, replace
from typing import Self

from cleaner.api.catalog import Catalog
from cleaner.api.objects import Kind, Obj
from cleaner.kube.schema import Schema
from cleaner.kube.source import Source


@dataclass(frozen=True)
class Wrapper:
    source: Source

    @property
    def live(self) -> bool:
        return self.source.live

    def as_account(self, namespace: str, name: str, *, confined: bool = False) -> Self:
        return replace(self, source=self.source.as_account(namespace, name, confined=confined))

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

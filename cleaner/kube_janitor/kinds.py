"""Finds the kinds and schemas behind a rule's plural names, from a cluster or else from the built-in list."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from cleaner.api.catalog import NAMESPACE, built_in
from cleaner.api.objects import Kind, Obj
from cleaner.kube.schema import Schema
from cleaner.kube.source import Source

SKIPPED = {"events": "Event", "controllerrevisions": "ControllerRevision"}
_TEXTS = {"type": "object", "additionalProperties": {"type": "string"}}
_METADATA = {
    "properties": {
        **{name: {"type": "string"} for name in ("name", "generateName", "namespace", "uid", "resourceVersion")},
        **{name: {"type": "string"} for name in ("creationTimestamp", "deletionTimestamp", "selfLink")},
        **{name: {"type": "integer"} for name in ("generation", "deletionGracePeriodSeconds")},
        **{name: {"type": "array"} for name in ("finalizers", "ownerReferences", "managedFields")},
        "labels": _TEXTS,
        "annotations": _TEXTS,
    }
}
ANY_KIND = Schema({"properties": {"metadata": _METADATA}, "additionalProperties": True}, {})


def is_visited(kind: Kind) -> bool:
    """Whether kube-janitor, with its default flags, looks at the kind."""
    return (kind.namespaced or kind.group_kind == NAMESPACE.group_kind) and kind.plural not in SKIPPED


class Kinds:
    def __init__(self, source: Source | None = None) -> None:
        self.source = source
        self.catalog = source.catalog() if source else built_in()
        self._schemas: dict[Kind, Schema] = {}

    def named(self, plural: str) -> list[Kind]:
        """kube-janitor takes a plural in every group that has it."""
        return [kind for kind in self.catalog.stored("delete") if kind.plural == plural]

    def schema(self, kind: Kind) -> Schema:
        if kind not in self._schemas:
            self._schemas[kind] = (self.source.schema(kind) if self.source else _outlines().get(str(kind))) or ANY_KIND
        return self._schemas[kind]


def outline(source: Source) -> Iterator[str]:
    """The lines of fields.txt: the top two levels of each built-in kind, which is where kinds differ."""
    for kind in filter(is_visited, built_in().stored()):
        if schema := source.schema(kind):
            for name in schema.fields:
                below = schema.field(name)
                if below and name not in ("apiVersion", "kind", "metadata"):
                    yield " ".join([str(kind), name, *below.fields])


@cache
def _outlines() -> dict[str, Schema]:
    properties: dict[str, Obj] = {}
    for line in files(__package__).joinpath("fields.txt").read_text().splitlines():
        kind, name, *below = line.split()
        known = properties.setdefault(kind, {"apiVersion": {}, "kind": {}, "metadata": _METADATA})
        known[name] = {"properties": {field: {} for field in below}}
    return {kind: Schema({"properties": known}, {}) for kind, known in properties.items()}

"""Finds the objects that a release's manifest lists, as `helm uninstall` does, and keeps nothing but their names.

It works on YAML nodes and builds no values. Helm accepts keys that are given twice, and aliases then cost nothing.
"""

import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

import yaml
from cachetools import LRUCache, cached

from cleaner.api.documents import MAX_DEPTH
from cleaner.api.objects import GroupKind, Obj
from cleaner.helm.ownership import FLUX_LABEL, RESOURCE_POLICY
from cleaner.helm.records import Undecodable, field

MAX_OBJECTS = 10_000
CACHED_OBJECTS = 20_000
MAX_NAME = 1000
MAX_NODES_IN_DOCUMENT = 200_000
MAX_STEPS = 2_000_000  # Nodes parsed and keys looked at, in the whole manifest.
DELETE_HOOKS = ("pre-delete", "post-delete")
_SEPARATOR = re.compile(r"^---[ \t]*", re.MULTILINE)
_TOO_LARGE = "has a manifest that is too large or too deep to be read"


class Listed(NamedTuple):
    group_kind: GroupKind
    namespace: str | None  # As written. Helm ignores it on a cluster-scoped object.
    name: str
    stays: bool  # `helm uninstall` skips an object with a resource policy, whatever its value.


@dataclass(frozen=True)
class Contents:
    namespace: str  # The release's own, as its record says. With Flux's storageNamespace, the record is elsewhere.
    listed: tuple[Listed, ...] = ()
    delete_hooks: bool = False
    by_flux: bool = False


def contents_of(release: Obj) -> Contents:
    """Hooks and the chart's `crds/` folder are not part of the manifest, so Helm leaves their objects behind."""
    manifest, hooks = release.get("manifest") or "", release.get("hooks") or []
    if not isinstance(manifest, str) or not isinstance(hooks, list):
        raise Undecodable("is damaged")
    events = (field(hook, "events") for hook in hooks)
    hooked = any(event in DELETE_HOOKS for some in events if isinstance(some, list) for event in some)
    listed, by_flux = _read(manifest)
    return Contents(str(release.get("namespace")), listed, hooked, by_flux)


# Every run dates each Pending release, and parsing is most of what that costs. Only names are held.
@cached(
    LRUCache(CACHED_OBJECTS, getsizeof=lambda found: len(found[0]) + 1),
    key=lambda manifest: sha256(manifest.encode()).digest(),
    lock=threading.Lock(),
)
def _read(manifest: str) -> tuple[tuple[Listed, ...], bool]:
    reader = _Reader()
    try:
        listed = tuple(one for document in _documents(manifest) for one in reader.objects(document))
    except (yaml.YAMLError, UnicodeError):
        raise Undecodable("has a manifest that is not YAML") from None
    return listed, reader.by_flux


def _documents(manifest: str) -> Iterator[str]:
    start = 0
    for separator in _SEPARATOR.finditer(manifest):
        yield manifest[start : separator.start()]
        start = separator.end()
    yield manifest[start:]


class _Reader:
    def __init__(self) -> None:
        self.by_flux, self._steps, self._objects = False, 0, 0

    def objects(self, document: str) -> Iterator[Listed]:
        """A List stands for its items. They may leave out their kind if the List is named after it."""
        self._check_size(document)
        root = yaml.compose(document.lstrip(), yaml.CSafeLoader)
        queue = [(root, "", "", False)] if isinstance(root, yaml.MappingNode) else []
        while queue:
            node, api_version, kind, stays = queue.pop()
            api_version, kind = self._text(node, "apiVersion") or api_version, self._text(node, "kind") or kind
            stays = stays or self._find(node, "metadata", "annotations", RESOURCE_POLICY) is not None
            self.by_flux |= self._find(node, "metadata", "labels", FLUX_LABEL) is not None
            items = self._find(node, "items")
            self._objects += len(items.value) if isinstance(items, yaml.SequenceNode) else 1
            if self._objects > MAX_OBJECTS:
                raise Undecodable(_TOO_LARGE)
            if isinstance(items, yaml.SequenceNode):
                queue += ((item, api_version, kind.removesuffix("List"), stays) for item in reversed(items.value))
            elif name := self._text(node, "metadata", "name"):
                namespace = self._text(node, "metadata", "namespace")
                yield Listed((api_version.rpartition("/")[0], kind), namespace, name, stays)

    def _check_size(self, document: str) -> None:
        """It must come first, since the parser recurses in C when it builds nodes."""
        depth = 0
        for count, event in enumerate(yaml.parse(document.lstrip(), yaml.CSafeLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            self._spend(1)
            if depth > MAX_DEPTH or count > MAX_NODES_IN_DOCUMENT:
                raise Undecodable(_TOO_LARGE)

    def _text(self, node: yaml.Node, *path: str) -> str | None:
        found = self._find(node, *path)
        if isinstance(found, yaml.ScalarNode) and not found.tag.endswith(":null"):
            if len(found.value) > MAX_NAME:
                raise Undecodable(_TOO_LARGE)
            return str(found.value) or None
        return None

    def _find(self, node: yaml.Node | None, *path: str) -> yaml.Node | None:
        for key in path:
            node = self._child(node, key) if node else None
        return node

    def _child(self, node: yaml.Node, wanted: str) -> yaml.Node | None:
        """The last of two equal keys counts, and a map's own keys come before those that it merges in."""
        maps = [node]
        for one in (one for one in maps if isinstance(one, yaml.MappingNode)):
            self._spend(len(one.value))
            for key, value in reversed(one.value):
                if key.value == wanted:
                    return value  # type: ignore[no-any-return]
                if key.tag.endswith(":merge"):
                    merged = value.value if isinstance(value, yaml.SequenceNode) else [value]
                    self._spend(len(merged))
                    maps += merged
        return None

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise Undecodable(_TOO_LARGE)

"""Works out which kinds and namespaces a selector looks at."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from cleaner.api.catalog import NAMESPACE, NAMESPACE_KINDS, RELEASE, ApiUnavailable, UnknownKind
from cleaner.api.objects import GroupKind, Kind, Obj
from cleaner.api.resource_selector import ResourceSelector
from cleaner.api.selectors import labels_match, parse_labels
from cleaner.kube.source import Source
from cleaner.selection.rule import Reading


def kinds_of(selector: ResourceSelector, source: Source) -> list[Kind]:
    if selector.kind != "*":
        kind = source.kind(selector.group, selector.kind, selector.version)
        if "list" not in kind.verbs:
            raise UnknownKind(f"{kind} cannot be listed; choose a kind that is stored")
        return [kind]
    catalog, group = source.catalog(), selector.group if "group" in selector.model_fields_set else None
    if down := [name for name in catalog.unavailable if group in (None, name.partition("/")[0])]:
        raise ApiUnavailable(f'the API {down[0]} is not answering, so kind "*" cannot be read in full')
    kinds = [kind for kind in catalog.stored("delete") if group in (None, kind.group)]
    if not kinds and source.live:
        raise UnknownKind(f'there is no deletable kind in group "{group}"; see kubectl api-resources')
    return [kind for kind in kinds if kind.namespaced or not selector.filters_namespaces]


def selects(word: str, group: str | None, kind: GroupKind) -> bool:
    """Whether a selector with this `kind` and `group` may take in the kind. `group` is None if it is not set."""
    return group in (None, kind[0]) and kind != RELEASE.group_kind if word == "*" else (group or "", word) == kind


def misfit(selector: ResourceSelector, kind: Kind) -> str | None:
    if selector.filters_namespaces and not kind.namespaced and kind.group_kind not in NAMESPACE_KINDS:
        return f"{kind.kind} is cluster-scoped; remove namespace, namespaceSelector and excludeNamespaces"
    return None


class Namespaces:
    """A selector's three namespace filters. For a Namespace they test the object itself."""

    def __init__(self, selector: ResourceSelector, reading: Reading) -> None:
        self._excluded = selector.exclude_namespaces
        self._named, self._selector = selector.namespace, selector.namespace_selector
        self._labels = parse_labels(selector.namespace_selector) if selector.namespace_selector else ()
        self._admitted: dict[str, bool] = {}
        # None stands for all namespaces; an empty set, for none.
        self.chosen: set[str] | None = None
        if selector.names_namespaces:
            self.chosen = {selector.namespace} if selector.namespace else set()
            if self._labels:
                pages = reading.operator_client.pages(NAMESPACE, labels=self._labels, metadata_only=True)
                self.chosen |= {obj["metadata"]["name"] for page in pages for obj in page}

    def admit(self, kind: Kind, obj: Obj) -> bool:
        metadata = obj["metadata"]
        if kind.group_kind in NAMESPACE_KINDS:
            return self.admit_now(metadata["name"], metadata.get("labels") or {})
        if not kind.namespaced:
            return True
        name = metadata.get("namespace") or "default"
        if name not in self._admitted:
            self._admitted[name] = not self._excludes(name) and (self.chosen is None or name in self.chosen)
        return self._admitted[name]

    def admit_now(self, name: str, labels: Mapping[str, str]) -> bool:
        """By a Namespace's present labels, which may have changed since `chosen` was read."""
        selected = bool(self._labels) and labels_match(self._labels, labels)
        return (self.chosen is None or name == self._named or selected) and not self._excludes(name)

    def why_not(self, name: str) -> str:
        """For a namespace that is not admitted."""
        if pattern := self._excludes(name):
            return f"excludeNamespaces: {pattern} leaves out {name}"
        if self._selector:
            return f"namespaceSelector: Namespace {name} does not match {self._selector}"
        return f"namespace: it looks only at {self._named}, not at {name}"

    def _excludes(self, name: str) -> str | None:
        """The pattern that leaves the namespace out."""
        return next((pattern for pattern in self._excluded if fnmatchcase(name, pattern)), None)

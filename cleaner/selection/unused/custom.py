"""Finds references in custom resources, without knowing their schemas.

Any word in one may be the name of an object, and any label selector may select one.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from cleaner.api.names import GROUP
from cleaner.api.objects import Kind, Obj, flattened
from cleaner.api.selectors import parse_labels
from cleaner.kube.source import Selector
from cleaner.selection.unused.index import Index
from cleaner.selection.unused.kinds import (
    ACCOUNT,
    ANY,
    CLAIM,
    DATA,
    NAMEABLE,
    POD_SELECTING,
    SCALED,
    SECRET,
    SERVICE,
    Place,
    place_of,
)
from cleaner.selection.unused.labels import demands_a_label, is_label_selector, selector_of
from cleaner.selection.unused.paths import each, one, texts
from cleaner.selection.unused.ties import note_workload
from cleaner.selection.unused.words import telling, words

# The kinds that a custom resource can keep in use.
TARGETS = frozenset({*NAMEABLE, *POD_SELECTING})

# Kinds that list objects without needing them, as `group/Kind`. They are not read.
INVENTORIES = (
    f"{GROUP}/Report",
    f"{GROUP}/NamespacedReport",
    f"{GROUP}/HistoryChunk",
    "/Event",
    "/ComponentStatus",
    "events.k8s.io/*",
    "wgpolicyk8s.io/*",
    "openreports.io/*",
    "reports.kyverno.io/*",
    "kyverno.io/*Report",
    "aquasecurity.github.io/*Report",
    "spdx.softwarecomposition.kubescape.io/*",
    "status.gatekeeper.sh/*",
    "core.k8sgpt.ai/Result",
    "kpt.dev/ResourceGroup",
    "packages.operators.coreos.com/*",
)
# The parts of other kinds that do the same.
INVENTORY_FIELDS = {
    "argoproj.io/Application": ("status", "operation"),
    "argoproj.io/ApplicationSet": ("status",),
    "*.toolkit.fluxcd.io/*": ("status",),
    "fluxcd.controlplane.io/*": ("status",),
    "constraints.gatekeeper.sh/*": ("status",),
}
# What a kind uses in its namespace without saying so. `{}` is its own name.
IMPLIED = {
    "external-secrets.io/ExternalSecret": [(SECRET, "{}")],
    "bitnami.com/SealedSecret": [(SECRET, "{}")],
    "monitoring.coreos.com/Alertmanager": [(SECRET, "alertmanager-{}")],
    "operator.victoriametrics.com/VMAlertmanager": [(SECRET, "vmalertmanager-{}")],
    "cdi.kubevirt.io/DataVolume": [(CLAIM, "{}")],
    "networking.istio.io/DestinationRule": [(SERVICE, "{}")],
    "multicluster.x-k8s.io/ServiceExport": [(SERVICE, "{}")],
    "kube-green.com/SleepInfo": [(kind, ANY) for kind in SCALED],
}

# If the keys above a value match one of these, the value is taken to name or select that kind.
_HINTS = {
    "ConfigMap": re.compile(r"config-?map", re.IGNORECASE),
    SECRET: re.compile(r"secret|credential", re.IGNORECASE),
    ACCOUNT: re.compile(r"service-?account", re.IGNORECASE),
    CLAIM: re.compile(r"claim|pvc", re.IGNORECASE),
}
_SELECTABLE = (*DATA, ACCOUNT, CLAIM, SERVICE, *SCALED)
_SELECTS_OTHERS = re.compile(r"(pod|node|namespace|endpoint)s?(label)?selector$|affinity|topologyspread")
_POD_LABELS = frozenset({"labels", "podlabels", "matchlabels"})
# Istio looks for these beside the gateway's Pods, wherever they run.
_RESOLVED_ELSEWHERE = frozenset({"credentialname", "credentialnames"})


def is_inventory(group: str, kind: str) -> bool:
    return any(fnmatchcase(f"{group}/{kind}", pattern) for pattern in INVENTORIES)


class CustomReader:
    metadata_only = False

    def __init__(self, index: Index, kind: Kind) -> None:
        self._index, self._kind, self.targets = index, kind, TARGETS & index.wanted
        name = f"{kind.group}/{kind.kind}"
        listing = [key for pattern, keys in INVENTORY_FIELDS.items() if fnmatchcase(name, pattern) for key in keys]
        self._skipped = {"apiVersion", "kind", "metadata", *listing}
        self._implied = IMPLIED.get(name, [])

    def note(self, obj: Obj) -> None:
        index, place, metadata = self._index, place_of(self._kind, obj), obj["metadata"]
        if "body" in flattened(obj):
            index.too_deep.setdefault(place.namespace, place)
        body = {key: value for key, value in obj.items() if key not in self._skipped}
        labels = {key: value for key, value in (metadata.get("labels") or {}).items() if _hinted(key)}
        marks = telling(metadata.get("annotations") or {}) | labels
        found = words(texts([*body.values(), *marks.values()]))
        fields = list(_fields(body | {"metadata": marks}))
        namespaces = {place.namespace} | (found & index.census.namespaces)
        if not place.namespace or any(_opens_namespaces(key, value) for _, key, value, _ in fields):
            namespaces = {ANY}
        index.mention(NAMEABLE, namespaces, found, None)
        if place.namespace:
            resources = index.custom_names.setdefault(place.namespace, {})
            resources.setdefault(place.name, set()).add(self._kind.group_kind)
        for kind, name in self._implied:
            index.name(kind, place.namespace or ANY, name.format(place.name))
        for above, key, value, parent in fields:
            if isinstance(value, str):
                self._note_stray_name(namespaces, above, key, value, parent)
            elif isinstance(value, dict):
                self._note_template(place, namespaces, key, value)
            if (selector := _selector(key, value)) is not None and not _SELECTS_OTHERS.search(f"{above} {key}"):
                sure = _hinted(f"{above} {key} {parent.get('kind')} {parent.get('kinds')}")
                # `ruleSelector: {}` chooses every rule, not every Secret.
                for kind in _SELECTABLE if demands_a_label(selector) else sure:
                    for namespace in namespaces:
                        index.select(kind, namespace, selector)

    def _note_stray_name(self, namespaces: set[str], above: str, key: str, name: str, parent: Obj) -> None:
        """If the named Secret is not in the expected namespace, it may be in any other, such as the operator's."""
        if homes := self._index.census.by_name.get(name):
            for kind in _hinted(f"{above} {key} {parent.get('kind')}"):
                missing = not parent.get("namespace") and namespaces.isdisjoint(homes.get(kind, ()))
                if missing or key in _RESOLVED_ELSEWHERE:
                    self._index.name(kind, ANY, name)

    def _note_template(self, place: Place, namespaces: set[str], key: str, value: Obj) -> None:
        """Rollouts and their like make Pods and PVCs as Deployments and StatefulSets do."""
        if key in _POD_LABELS and not self.targets.isdisjoint(POD_SELECTING):
            for namespace in namespaces | {place.namespace}:
                self._index.templates.add(namespace, value)
        elif place.namespace and _is_pod_template(value):
            note_workload(self._index, place, value)
        elif key == "volumeclaimtemplates":
            for name in each(value, "metadata.name"):
                self._index.claim_stems.add((place.namespace, f"{name}-{place.name}"))


def _is_pod_template(value: Obj) -> bool:
    spec, labels = value.get("spec"), one(value, "metadata.labels", {})
    return isinstance(spec, dict) and isinstance(spec.get("containers"), list) and isinstance(labels, dict)


def _hinted(keys: str) -> list[str]:
    return [kind for kind, hint in _HINTS.items() if hint.search(keys)]


def _fields(body: Obj) -> Iterator[tuple[str, str, Any, Obj]]:
    """Each value with the two keys above it, its key and the map it is in. Keys are in lower case."""
    pending = [("", "", body)]
    while pending:
        grandparent, name, parent = pending.pop()
        for written, child in parent.items():
            key, values = str(written).lower(), [child]
            while values:
                value = values.pop()
                if isinstance(value, list):
                    values += value
                    continue
                yield f"{grandparent} {name}", key, value, parent
                if isinstance(value, dict):
                    pending.append((name, key, value))


def _opens_namespaces(key: str, value: Any) -> bool:
    """Whether the field can refer to namespaces without naming them, as a selector or a wildcard does."""
    if "namespace" not in key:
        return False
    if isinstance(value, str):
        return "selector" in key or any(sign in value for sign in "*{$") or value.lower() == "all"
    return value is True or isinstance(value, dict)


def _selector(key: str, value: Any) -> Selector | None:
    if isinstance(value, dict) and (is_label_selector(value) or key.endswith(("selector", "selectors"))):
        return selector_of(value)
    if isinstance(value, dict) and key.endswith("labels") and key != "matchlabels" and _hinted(key):
        return selector_of(value) or None
    if isinstance(value, str) and key.endswith(("selector", "selectors")):
        with suppress(ValueError):
            return parse_labels(value)
    return None

"""Finds the links ("ties") between a workload with cluster-wide rights and an object in another namespace.

Most clusters run several controllers that may read or create anything anywhere. If that right alone raised doubt,
nothing would ever be certainly unused. So it counts only for an object that has something in common with the
controller, such as a name or a label.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from cleaner.api.catalog import built_in
from cleaner.api.objects import Obj
from cleaner.selection.unused.index import Index
from cleaner.selection.unused.kinds import Place
from cleaner.selection.unused.paths import each, one, texts
from cleaner.selection.unused.rights import Account, Right, Tie, Workload
from cleaner.selection.unused.words import command_line, telling, words

APP, NAME, LABEL, DOMAIN = "app", "name", "label", "domain"
_APP_LABELS = ("app", "k8s-app", "release", *(f"app.kubernetes.io/{key}" for key in ("name", "instance", "part-of")))
# So many objects have these labels that a mention of one says nothing about any of them.
_COMMON_LABEL = re.compile(r"app|k8s-app|name|release|version|component|chart|heritage|.*(kubernetes\.io|helm\.sh)/.*")
_LABEL_KEY = re.compile(r"\w+(?:[-./]\w+)*")
# Unrelated projects have their API groups under each of these.
_SHARED_DOMAINS = frozenset({"k8s.io", "x-k8s.io", "github.io", "github.com"})
# Labels by which a deployment tool marks what it applied. Whether it still wants the object is in its inventory.
_TRACKING = ("kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/")


def domain_of(group: str) -> str:
    """`hub.traefik.io` and `traefik.io` belong to one project."""
    parts = group.split(".")
    return ".".join(parts[-3 if ".".join(parts[-2:]) in _SHARED_DOMAINS else -2 :])


def apps_of(labels: Mapping[str, str]) -> list[str]:
    return [str(labels[key]) for key in _APP_LABELS if labels.get(key)]


def note_workload(index: Index, place: Place, pod: Obj) -> None:
    """`pod` is a Pod or a Pod template."""
    spec, workload = pod.get("spec") or {}, Workload.at(place)
    account: Account = place.namespace, str(spec.get("serviceAccountName") or spec.get("serviceAccount") or "default")
    index.rights.add_workload(account, workload)
    if account not in index.reach:
        groups = (index.rights.groups(account) & index.served_groups) - _built_in_groups()
        index.reach[account] = index.rights.held(account), set(map(domain_of, groups))
    rights, domains = index.reach[account]
    index.rights.add_ties(workload, (None, *rights), [(DOMAIN, domain) for domain in domains])
    if rights:
        apps = apps_of(one(pod, "metadata.labels", {}))
        containers = (*each(spec, "containers"), *each(spec, "initContainers"))
        said = list(texts([command_line(container) for container in containers]))
        keys = {key for text in said for key in _LABEL_KEY.findall(text) if not _COMMON_LABEL.fullmatch(key)}
        ties = [(APP, app) for app in apps] + [(LABEL, key) for key in keys]
        index.rights.add_ties(workload, rights, ties + [(NAME, n) for n in index.census.by_name.keys() & words(said)])
        if Right.READ_EVERY_GROUP in rights:
            index.wildcard_names[account].update(account, apps, [place.name])


def ties_of(index: Index, place: Place, labels: Mapping[str, str]) -> Iterator[tuple[Tie, str]]:
    """Each tie that the object can have, with the end of a sentence about the workload at its other end."""
    yield (NAME, place.name), "has this name in its settings"
    for app in apps_of(labels):
        yield (APP, app), f"is labelled as the same application, {app}"
    for key in labels:
        yield (LABEL, key), f"has the label {key} in its settings"
    # Operators name or label what they make after the custom resource, and do not always make that its owner.
    if resources := index.custom_names.get(place.namespace):
        for name in (*_runs(place.name), *labels.values()):
            for group, kind in sorted(resources.get(name, ())):
                yield (DOMAIN, domain_of(group)), f"may have made it for {kind} {name}"


def label_domains(labels: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each label that has a prefix, with the domain of the project that defines it."""
    for key in telling(labels):
        if "/" in key and not key.startswith(_TRACKING):
            yield key, domain_of(key.partition("/")[0])


def _runs(name: str) -> Iterable[str]:
    """`data-db-0` gives data, data-db, data-db-0, db, db-0 and 0. Parts are separated by dashes or dots."""
    cuts = [-1, *(found.start() for found in re.finditer(r"[-.]", name)), len(name)]
    return (name[start + 1 : end] for number, start in enumerate(cuts, 1) for end in cuts[number:])


@cache
def _built_in_groups() -> frozenset[str]:
    return frozenset(kind.group for kind in built_in().preferred())

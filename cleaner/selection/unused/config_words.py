"""Treats the words in a ConfigMap's data as references to objects, unless that ConfigMap is itself unused."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache

from cleaner.api.objects import Obj
from cleaner.selection.unused.index import Index, Settings
from cleaner.selection.unused.kinds import (
    ACCOUNT,
    CLAIM,
    CLASSES,
    CONFIG_MAP,
    DATA,
    NAMESPACE,
    ROLES,
    SERVICE,
    Place,
    outline,
)
from cleaner.selection.unused.paths import texts
from cleaner.selection.unused.readers import Holder
from cleaner.selection.unused.rights import Right, Workload
from cleaner.selection.unused.ties import NAME
from cleaner.selection.unused.words import words

# Workloads are left out: nearly every idle Deployment is mentioned in a ConfigMap that its own template keeps in use.
TARGETS = (*DATA, ACCOUNT, CLAIM, SERVICE, *CLASSES, *ROLES, NAMESPACE)


def note(holder: Holder, data: Obj) -> None:
    """Records the words that are the name of an object or a namespace."""
    if holder.place.name == "kube-root-ca.crt":
        return  # Its certificate is in every namespace, and its base64 has short words by chance.
    census = holder.index.census
    found = words({token for text in texts(data) for token in text.split()})
    if names := census.by_name.keys() & found:
        holder.index.settings[holder.place] = Settings(outline(holder.obj), names, found & census.namespaces)


def resolve(index: Index, is_waste: Callable[[Place, Obj], bool]) -> None:
    """Follows chains of ConfigMaps. Two that name only each other are both unused."""

    @cache
    def holders_in(namespace: str) -> dict[Right, Workload]:
        running = sorted(index.rights.running_in(namespace), key=lambda pair: pair[1], reverse=True)
        return {right: workload for account, workload in running for right in index.rights.held(account)}

    waiting: dict[str, set[str]] = defaultdict(set)  # By name, the namespaces of ConfigMaps that are waste so far.
    unjudged = list(index.settings)
    while unjudged:
        place = unjudged.pop()
        if is_waste(place, index.settings[place].outline):
            waiting[place.name].add(place.namespace)
            continue
        _, names, namespaces = index.settings.pop(place)
        reached = namespaces | {place.namespace}
        index.mention(TARGETS, reached, names, place)
        for name in names:
            again = waiting[name] & reached
            # A controller may look for that name in every namespace that it serves.
            for right, workload in holders_in(place.namespace).items():
                if not index.rights.tied((NAME, name), right):
                    index.rights.add_ties(workload, [right], [(NAME, name)])
                    again = set(waiting[name])
            waiting[name] -= again
            unjudged += (Place(CONFIG_MAP, namespace, name) for namespace in again)

"""Has one reader for each way in which a built-in field refers to an object.

A reader records one value in the index.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cleaner.api.catalog import built_in
from cleaner.api.cleaner import OWNER
from cleaner.api.objects import Obj
from cleaner.selection.unused.index import Index
from cleaner.selection.unused.kinds import (
    ACCOUNT,
    ANY,
    CLUSTER_ROLE,
    CRD,
    DATA,
    GROUPS,
    NAMESPACE,
    PRIORITY_CLASS,
    SERVICE,
    STORAGE_CLASS,
    Place,
)
from cleaner.selection.unused.labels import selector_of
from cleaner.selection.unused.paths import each, one, texts
from cleaner.selection.unused.ties import note_workload
from cleaner.selection.unused.words import command_line, telling, words

_NAMING_ANNOTATION = re.compile(
    r"secret|config|credential|cert|tls|ssl|auth|inject|volume|account|replicate-from|reflects", re.IGNORECASE
)
_ACCOUNT_USER = re.compile(r"system:serviceaccount:([^:]+):([^:]+)")
_ACCOUNT_GROUP = re.compile(r"system:authenticated|system:serviceaccounts(?::([^:]+))?")


@dataclass(slots=True)
class Holder:
    """The object that a value is found in, and the kinds that the value can name."""

    index: Index
    place: Place
    obj: Obj
    targets: tuple[str, ...]

    def names(self, name: Any, namespace: Any = None, kinds: tuple[str, ...] | None = None) -> None:
        """With no namespace, it is the holder's own, or any if the holder has none."""
        for kind in (self.targets if kinds is None else kinds) if name else ():
            self.index.name(kind, str(namespace or self.place.namespace or ANY), str(name))
            if namespace and namespace != self.place.namespace and NAMESPACE in self.index.wanted:
                self.index.named_from_outside.add(Place(kind, str(namespace), str(name)))


Reader = Callable[[Holder, Any], None]


def name(holder: Holder, value: Any) -> None:
    """A name, or a reference with a name and perhaps a namespace."""
    if isinstance(value, dict):
        holder.names(value.get("name"), value.get("namespace"))
    else:
        holder.names(value)


def typed(holder: Holder, value: Obj) -> None:
    """A reference that says which kind it means."""
    if value.get("kind") in holder.targets:
        holder.names(value.get("name"), value.get("namespace"), (value["kind"],))


def azure_secret(holder: Holder, value: Obj) -> None:
    """With no namespace, a volume's Secret is looked for beside each Pod."""
    holder.names(value.get("secretName"), value.get("secretNamespace"))


def owner_secrets(holder: Holder, notification: Obj) -> None:
    """Every Secret that perOwner can choose is in use, since its owner may have an object in the next run."""
    before, placeholder, after = str(one(notification, "perOwner.secretName", "")).partition(OWNER)
    if placeholder:
        namespace = holder.place.namespace or one(notification, "notificationRef.namespace")
        for kind in holder.targets:
            holder.index.name_like(kind, str(namespace or ANY), before, after)


def text(holder: Holder, value: Any) -> None:
    """Free text, which may name things in the holder's namespace and in any that it mentions."""
    found, index, place = words(texts(value)), holder.index, holder.place
    home = place.name if place.kind == NAMESPACE else place.namespace or ANY
    index.mention(holder.targets, {home} | (found & index.census.namespaces), found, place)


def arguments(holder: Holder, container: Obj) -> None:
    """Controllers often get the names of ConfigMaps and Secrets in arguments, and read them from the API."""
    if given := command_line(container):
        text(holder, given)


def annotations(holder: Holder, value: Obj) -> None:
    if naming := [said for key, said in telling(value).items() if _NAMING_ANNOTATION.search(key)]:
        text(holder, naming)


def all_annotations(holder: Holder, value: Obj) -> None:
    """Ingress controllers, load balancers and sidecar injectors are configured by annotations, each with its own."""
    if said := list(telling(value).values()):
        text(holder, said)


def annotation(*keys: str) -> Reader:
    def read(holder: Holder, value: Obj) -> None:
        for key in keys:
            holder.names(value.get(key))

    return read


def pod_labels(holder: Holder, pod: Obj) -> None:
    sets = holder.index.pods if holder.place.kind == "Pod" else holder.index.templates
    sets.add(holder.place.namespace, one(pod, "metadata.labels"))


def node_labels(holder: Holder, metadata: Obj) -> None:
    holder.index.nodes.add("", metadata.get("labels"))


def endpoints(holder: Holder, _: Any) -> None:
    holder.names(holder.place.name)


def endpoint_slice(holder: Holder, _: Any) -> None:
    holder.names(one(holder.obj, "metadata.labels", {}).get("kubernetes.io/service-name"), kinds=(SERVICE,))


def account_of(subject: Obj, namespace: str) -> tuple[str, str] | None:
    """The ServiceAccount that a binding's subject stands for, if it stands for one."""
    if subject.get("kind") == ACCOUNT:
        return subject.get("namespace") or namespace, subject.get("name", "")
    user = _ACCOUNT_USER.fullmatch(subject.get("name", "")) if subject.get("kind") == "User" else None
    return (user[1], user[2]) if user else None


def subject(holder: Holder, value: Obj) -> None:
    if account := account_of(value, holder.place.namespace):
        holder.names(account[1], account[0], (ACCOUNT,))
        if account[1] == "default":  # The one account that an empty Namespace has.
            holder.names(account[0], kinds=(NAMESPACE,))


def workload(holder: Holder, pod: Obj) -> None:
    note_workload(holder.index, holder.place, pod)


def role_rights(holder: Holder, role: Obj) -> None:
    holder.index.rights.add_role(holder.place, role)


def binding_rights(holder: Holder, binding: Obj) -> None:
    namespace, kind = holder.place.namespace, one(binding, "roleRef.kind", "")
    role = Place(kind, "" if kind == CLUSTER_ROLE else namespace, one(binding, "roleRef.name", ""))
    for bound in each(binding, "subjects"):
        group = _ACCOUNT_GROUP.fullmatch(bound.get("name", "")) if bound.get("kind") == "Group" else None
        if accounts := ((group[1] or ANY, ANY) if group else account_of(bound, namespace)):
            holder.index.rights.add_binding(namespace, role, accounts)


def user(holder: Holder, value: Obj) -> None:
    subject(holder, {"kind": "User", "name": value.get("name", "")})


def one_account(holder: Holder, value: Obj) -> None:
    """A FlowSchema's `*` classifies the requests of any account, and keeps none of them in use."""
    if value.get("name") != ANY:
        name(holder, value)


def rule(holder: Holder, value: Obj) -> None:
    """A role that grants an object by name is there for a program that asks for it by name."""
    groups = each(value, "apiGroups")
    plurals = {resource.partition("/")[0] for resource in each(value, "resources")}
    if CRD in holder.index.wanted:
        holder.index.granted.update((group, plural) for group in groups for plural in plurals)
    for target in holder.targets if value.get("resourceNames") else ():
        kind = built_in().find(GROUPS[target], target)
        if {kind.group, ANY} & set(groups) and {kind.plural, ANY} & plurals:
            for granted in each(value, "resourceNames"):
                holder.names(granted, kinds=(target,))


def selector(holder: Holder, value: Obj) -> None:
    for kind in holder.targets:
        holder.index.select(kind, holder.place.namespace or ANY, selector_of(value))


def quota_limits(holder: Holder, limits: Obj) -> None:
    for key in limits:
        storage_class, found, _ = key.partition(".storageclass.storage.k8s.io/")
        holder.names(found and storage_class, kinds=(STORAGE_CLASS,))


def quota_scope(holder: Holder, term: Obj) -> None:
    for value in each(term, "values") if term.get("scopeName") == PRIORITY_CLASS else ():
        holder.names(value)


def parameter_kind(holder: Holder, value: Obj) -> None:
    holder.index.parameter_kinds[holder.place.name] = value.get("kind", "")
    holder.index.granted.add((str(value.get("apiVersion")).rpartition("/")[0], value.get("kind", "")))


def parameters(holder: Holder, value: Obj) -> None:
    """An admission binding's parameters, whose kind is in its policy."""
    index, policy, namespace = holder.index, one(holder.obj, "spec.policyName"), value.get("namespace") or ANY
    named, chosen = value.get("name"), value.get("selector")
    terms = None if chosen is None else selector_of(chosen)

    def resolve() -> None:
        for kind in [index.parameter_kinds[policy]] if policy in index.parameter_kinds else DATA:
            if named:
                index.name(kind, namespace, named)
            if terms is not None:
                index.select(kind, namespace, terms)

    index.later.append(resolve)

"""The NamespacedCleaner resource: a Cleaner that a team writes, and that stays in its namespace.

Once it is parsed, it is a Cleaner whose selectors, Secrets and serviceAccountRef all name that namespace. So it goes
through the same code as any other.
"""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field

from cleaner.api.cleaner import Cleaner, CleanerSpec, Name, ServiceAccountRef
from cleaner.api.errors import FieldPath, Problem
from cleaner.api.names import COPY_PREFIX, SYSTEM_NAMESPACES
from cleaner.api.objects import Obj

KIND = "NamespacedCleaner"
LOWEST_RATE = 1
_SELECTOR = ("resourcePolicySet", "resourceSelectors")
_ONE_NAMESPACE = "a NamespacedCleaner selects in its own namespace only; remove it"
# The fields of a Cleaner's spec that it lacks, with what to do.
LEFT_OUT = {
    ("serviceAccountRef",): "a NamespacedCleaner acts as a ServiceAccount of its own namespace; set serviceAccountName",
    ("storeResourcePath",): "the disk and the buckets are the operator's, and not for a namespace; use rollback",
    (*_SELECTOR, "namespaceSelector"): _ONE_NAMESPACE,
    (*_SELECTOR, "excludeNamespaces"): _ONE_NAMESPACE,
}
# The fields that have a `namespace`. It is optional, and can only be the NamespacedCleaner's.
SECRET_REFERENCES = (("notifications", "notificationRef"), (*_SELECTOR, "metricSource", "secretRef"))
WITH_NAMESPACE = (_SELECTOR, *SECRET_REFERENCES)


class NamespacedCleanerSpec(CleanerSpec):
    service_account_name: Name
    """The ServiceAccount in this namespace whose rights select and act. It must exist."""
    service_account_ref: ServiceAccountRef | None = Field(default=None, exclude=True)  # Set by `confined`.


class NamespacedCleaner(Cleaner):
    """A Cleaner for one namespace. It selects and acts there only, with the rights of a ServiceAccount."""

    kind: Literal["NamespacedCleaner"]  # type: ignore[assignment]
    spec: NamespacedCleanerSpec
    """What to select, when, and what to do with it."""


def confined_to(spec: CleanerSpec) -> str | None:
    """The namespace of the NamespacedCleaner that has this spec, or None for a cluster's Cleaner."""
    if not isinstance(spec, NamespacedCleanerSpec):
        return None
    assert spec.service_account_ref is not None, "a NamespacedCleaner must come from parse_cleaner"
    return spec.service_account_ref.namespace


def namespace_in(manifest: Obj) -> str:
    """As with kubectl, a manifest that names no namespace is in `default`."""
    metadata = manifest.get("metadata")
    return str((metadata.get("namespace") if isinstance(metadata, dict) else None) or "default")


def with_secret_namespaces(spec: Any, namespace: str) -> Any:
    """A copy of the written spec, in which a reference to a Secret that names no namespace has this one."""

    def filled(value: Any, path: tuple[str, ...]) -> Any:
        if isinstance(value, list):
            return [filled(item, path) for item in value]
        if not isinstance(value, dict):
            return value
        if not path:
            return {"namespace": namespace} | value
        return value | {path[0]: filled(value[path[0]], path[1:])} if path[0] in value else value

    for path in SECRET_REFERENCES:
        spec = filled(spec, path)
    return spec


def ways_out(manifest: Obj) -> Iterator[Problem]:
    """The problems of a manifest that reaches beyond its namespace. It need not be valid otherwise."""
    namespace, spec = namespace_in(manifest), manifest.get("spec")
    for path, message in LEFT_OUT.items():
        yield from (Problem(found, message) for found, _ in _values(spec, path))
    for path in WITH_NAMESPACE:
        for found, value in _values(spec, (*path, "namespace")):
            if value and value != namespace:
                yield Problem(found, f"must be the NamespacedCleaner's own namespace, {namespace}; remove it")
    for found, value in _values(spec, ("notifications", "type")):
        if value == "NamespacedReport":
            yield Problem(found, "its Report is a NamespacedReport already; remove this notification")
    for found, kinds in _values(spec, ("allowProtectedKinds",)):
        if isinstance(kinds, list) and any(kind != "PersistentVolumeClaim" for kind in kinds):
            yield Problem(found, "the others are cluster-scoped, so it can allow only PersistentVolumeClaim")
    for found, rate in _values(spec, ("maxDeletesPerSecond",)):
        if isinstance(rate, int | float) and rate < LOWEST_RATE:
            yield Problem(found, f"must be at least {LOWEST_RATE}, since other teams wait while a run sleeps; raise it")
    if any(str(name).startswith(COPY_PREFIX) for _, name in _values(manifest, ("metadata", "name"))):
        message = f"names that begin with {COPY_PREFIX!r} are reserved for copies of Reports; choose another"
        yield Problem(("metadata", "name"), message)
    if namespace in SYSTEM_NAMESPACES:
        yield protected_namespace(namespace)


def protected_namespace(namespace: str) -> Problem:
    return Problem(("metadata", "namespace"), f"{namespace} is a protected namespace; use a Cleaner to clean it")


def confined(cleaner: NamespacedCleaner, namespace: str) -> NamespacedCleaner:
    policy = cleaner.spec.resource_policy_set
    selectors = [selector.model_copy(update={"namespace": namespace}) for selector in policy.resource_selectors]
    account = ServiceAccountRef.model_construct(namespace=namespace, name=cleaner.spec.service_account_name)
    policy = policy.model_copy(update={"resource_selectors": selectors})
    spec = cleaner.spec.model_copy(update={"resource_policy_set": policy, "service_account_ref": account})
    metadata = cleaner.metadata.model_copy(update={"namespace": namespace})
    return cleaner.model_copy(update={"metadata": metadata, "spec": spec})


def _values(value: Any, path: tuple[str, ...], at: FieldPath = ("spec",)) -> Iterator[tuple[FieldPath, Any]]:
    """What is at the path, which leads through lists."""
    if not path:
        yield at, value
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _values(item, path, (*at, index))
    elif isinstance(value, dict) and path[0] in value:
        yield from _values(value[path[0]], path[1:], (*at, path[0]))

"""Finds the Cleaner or the NamespacedCleaner that a command's NAME and -n stand for."""

from collections.abc import Callable
from functools import cache

from cleaner.api.errors import BadInput
from cleaner.api.names import COPY_PREFIX
from cleaner.cli.options import check_namespace, connect
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.policy.key import CleanerKey


def namespace_of_files(given: str | None, kubeconfig: str | None, context: str | None) -> Callable[[], str | None]:
    """Where kubectl would apply a NamespacedCleaner that names no namespace. The kubeconfig is read only for one."""
    return cache(lambda: given or connect(kubeconfig, context).connection.credentials.namespace)


def key_of(name: str, namespace: str | None) -> CleanerKey:
    """For commands in which -n can only mean a NamespacedCleaner's namespace. NAME may be NS/NAME."""
    key = CleanerKey.parse(name)
    check_namespace(namespace)
    check_namespace(key.namespace)
    if key.namespace and namespace not in (None, key.namespace):
        raise BadInput(f"{name} is not in the namespace {namespace}; leave out -n")
    return CleanerKey(key.namespace or namespace, key.name)


def choose(name: str, namespace: str | None, exists: Callable[[CleanerKey], bool | None]) -> CleanerKey:
    """For commands in which -n also limits a cluster's Cleaner. `exists` gives None if this user may not know."""
    own, of_cluster = key_of(name, namespace), CleanerKey.named(name)
    if "/" in name or namespace is None:
        return own
    if name.startswith(COPY_PREFIX):
        return of_cluster if exists(of_cluster) else CleanerKey.named(name.removeprefix(COPY_PREFIX))
    if not exists(own):
        return of_cluster
    if exists(of_cluster):
        raise BadInput(
            f"{name} is both a Cleaner and a NamespacedCleaner in {namespace}; "
            f"write {COPY_PREFIX}{name} for the first, or {own} for the second"
        )
    return own


def find(cluster: Cluster, name: str, namespace: str | None) -> CleanerKey:
    def exists(key: CleanerKey) -> bool | None:
        try:
            return cluster.get(key.kind, *key) is not None
        except ApiError as error:
            if error.code != 403:
                raise
            return None

    key = choose(name, namespace, exists)
    # Someone who may read only the namespace has most likely mistyped one of its names.
    if namespace and key == CleanerKey.named(name) and exists(key) is None and exists(key_of(name, namespace)) is False:
        return key_of(name, namespace)
    return key

"""Writes and removes keepers, for someone who may change what is in a Namespace but not the Namespace itself.

`policy/keepers.py` says what a keeper does. One with data or an owner has become somebody's own, and is never deleted.
"""

from collections.abc import Callable
from contextlib import suppress

from cleaner.api.catalog import CONFIG_MAP
from cleaner.api.errors import CleanerError
from cleaner.api.names import KEEPS_NAMESPACE
from cleaner.api.objects import Obj
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.plan.namespaces import read_keepers
from cleaner.policy.keepers import KEEPER_NAME, is_keeper

MOST_ATTEMPTS = 10


class Terminating(CleanerError):
    """The Namespace is being deleted."""


def mark_inside(cluster: Cluster, namespace: str, key: str, value: Callable[[str | None], str]) -> Obj:
    """Sets the annotation on a keeper, and returns that. `value` gets the annotation's present value."""
    number = 1
    for _ in range(MOST_ATTEMPTS):
        name = KEEPER_NAME + f"-{number}" * (number > 1)
        found = cluster.get(CONFIG_MAP, namespace, name)
        if found and not (is_only_a_keeper(found) and "deletionTimestamp" not in found["metadata"]):
            number += 1
            continue
        try:
            if found is None:
                return _create(cluster, _keeper(namespace, name, {key: value(None)}))
            metadata = found["metadata"]
            annotations = {key: value((metadata.get("annotations") or {}).get(key))}
            change = {"annotations": annotations, "resourceVersion": metadata["resourceVersion"]}
            patched = cluster.patch(CONFIG_MAP, namespace, name, {"metadata": change})
        except ApiError as error:
            if error.code != 409 and not error.says_absent(name):
                raise
        else:
            # Only a create tells someone who may not read the Namespace that it is terminating.
            with suppress(ApiError):
                _create(cluster, _keeper(namespace, name, {}), dry_run=True)
            return patched
    raise CleanerError(f"the ConfigMaps named {KEEPER_NAME} in {namespace} are somebody's own, or keep changing")


def keepers_of(cluster: Cluster, namespace: str) -> list[Obj] | None:
    """None if this user may not list ConfigMaps there."""
    try:
        return read_keepers(cluster, namespace, metadata_only=False)
    except ApiError as error:
        if error.code != 403:
            raise
        return None


def is_only_a_keeper(obj: Obj) -> bool:
    metadata = obj["metadata"]
    return is_keeper(metadata) and not (obj.get("data") or obj.get("binaryData") or metadata.get("ownerReferences"))


def _keeper(namespace: str, name: str, annotations: Obj) -> Obj:
    metadata = {"namespace": namespace, "name": name, "labels": {KEEPS_NAMESPACE: "true"}, "annotations": annotations}
    return {"apiVersion": CONFIG_MAP.api_version, "kind": CONFIG_MAP.kind, "metadata": metadata}


def _create(cluster: Cluster, keeper: Obj, *, dry_run: bool = False) -> Obj:
    try:
        return cluster.create(CONFIG_MAP, keeper, dry_run=dry_run)
    except ApiError as error:
        if any(cause.get("reason") == "NamespaceTerminating" for cause in error.causes):
            raise Terminating("it is terminating") from None
        raise

"""Reads and fills the history for tests."""

from cleaner.store.history import chunks
from cleaner.store.history.journal import Journal
from cleaner.store.history.search import Query, search


def items(world, key=None):
    """One Cleaner's records, as `cleaner history -o json` prints them."""
    return [record.item(None) for record in search(world.cluster, Query(key or world.key), world.now).records]


def acts(world):
    return sorted((item["action"], item["resource"]["name"]) for item in items(world))


def is_settled(world):
    return not any(head.open for head in chunks.heads(world.cluster, world.key))


def deletion(name, namespace="shop", **more):
    resource = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": namespace, "name": name, "uid": f"uid-{name}"}
    return {"action": "Delete", "resource": resource, "code": "Deleted"} | more


def store(cluster, key, time, records, **shared):
    """Writes records as a run of that time would."""
    journal = Journal(cluster, key)
    journal.open(shared, records, time, chunks.heads(cluster, key))
    journal.close(records)

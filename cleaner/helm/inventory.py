"""Reads what one release holds: its records, and the names of the objects in its latest manifest."""

from dataclasses import dataclass, replace

from cleaner.api.objects import Meta, meta_of
from cleaner.helm.manifest import Contents, contents_of
from cleaner.helm.records import Lister, decode, history, whole
from cleaner.helm.view import identity_of


@dataclass(frozen=True)
class Inventory:
    uid: str  # That of its Release.
    records: tuple[Meta, ...]  # Oldest first.
    contents: Contents


def read_inventory(source: Lister, storage_namespace: str, name: str) -> Inventory | None:
    """None if there is no such release. Raises Undecodable if its latest record cannot be understood."""
    records = history(source, storage_namespace, name)
    if not records or not (latest := whole(source, records[-1])):
        return None
    release = decode(latest)
    uid, contents = identity_of(latest, release), contents_of(release)
    metas = tuple(map(meta_of, (*records[:-1], latest)))
    if metas[-1].labels.get("status") == "uninstalled":
        # After `helm uninstall --keep-history`, Helm only removes the records, and runs no hook.
        contents = replace(contents, listed=(), delete_hooks=False)
    return Inventory(uid, metas, contents)

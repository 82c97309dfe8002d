"""Fixes the references by UID that a restore breaks: an object's ownerReferences, and a volume's claimRef."""

from collections.abc import Mapping

from cleaner.actions.fresh import REPLACES, annotation
from cleaner.api.catalog import CLAIM, VOLUME, UnknownKind
from cleaner.api.names import RESTORED_FROM
from cleaner.api.objects import Obj, Ref, meta_of, ref_of
from cleaner.kube.cluster import Cluster
from cleaner.restore.order import outruns


def stands_for(live: Obj, uid: str | None) -> bool:
    """Whether it is that object, or one that we created in its place."""
    return uid is not None and uid in (
        live["metadata"]["uid"],
        *(annotation(live, k) for k in (RESTORED_FROM, REPLACES)),
    )


def fix_owners(cluster: Cluster, obj: Obj, successors: Mapping[str, str]) -> list[str]:
    """Points ownerReferences at restored owners.

    A reference to an owner that is gone is dropped, or the garbage collector would delete the object at once.
    """
    references, notes = [], []
    for reference, owner in zip(obj["metadata"].get("ownerReferences") or (), meta_of(obj).owners, strict=True):
        if uid := successors.get(owner.key) or _living(cluster, owner):
            references.append(reference | {"uid": uid})
        elif not outruns(obj, owner):  # A StatefulSet's controller adds the reference again.
            notes.append(f"its owner {owner.kind} {owner.name} is gone, and no longer owns it")
    obj["metadata"].pop("ownerReferences", None)
    if references:
        obj["metadata"]["ownerReferences"] = references
    return notes


def owned_again(live: Obj, obj: Obj, created: Mapping[str, str]) -> Obj | None:
    """Adds the references that were dropped when it was restored without its owners. None if there are none to add.

    `created` maps the old UIDs of the objects that were just created to their new ones.
    """
    present = live["metadata"].get("ownerReferences") or []
    uids, controlled = {each["uid"] for each in present}, any(each.get("controller") for each in present)
    added = [
        each | {"uid": created[each["uid"]]}
        for each in obj["metadata"].get("ownerReferences") or ()
        if each["uid"] in created and created[each["uid"]] not in uids and not (controlled and each.get("controller"))
    ]
    return live | {"metadata": live["metadata"] | {"ownerReferences": present + added}} if added else None


def rebind_volume(cluster: Cluster, claim: Obj, old_uid: str | None, *, dry_run: bool) -> list[str]:
    """A volume that outlived its PVC is Released. It binds again once the old UID is removed from its claimRef."""
    name = (claim.get("spec") or {}).get("volumeName")
    if not name:
        return []
    volume = cluster.get(VOLUME, None, name)
    bound = (volume or {}).get("spec", {}).get("claimRef") or {}
    place = {key: claim["metadata"][key] for key in ("namespace", "name")}
    free = not bound or (place.items() <= bound.items() and bound.get("uid") in (None, old_uid))
    if volume is None or volume["metadata"].get("deletionTimestamp") or not free:
        del claim["spec"]["volumeName"]
        return []
    if bound.get("uid") and not dry_run:
        guard = {"resourceVersion": volume["metadata"]["resourceVersion"]}
        cluster.patch(
            VOLUME, None, name, {"metadata": guard, "spec": {"claimRef": {"uid": None, "resourceVersion": None}}}
        )
    return [f"it binds to its volume {name} again"]


def lost_volume(claim: Obj, restored: Obj) -> list[str]:
    """Says so if a PVC came back without the volume that it had."""
    had, has = ((obj.get("spec") or {}).get("volumeName") for obj in (claim, restored))
    lost = ref_of(claim).group_kind == CLAIM.group_kind and had and had != has
    return [f"its volume {had} is gone or taken, so it gets another, without the data"] if lost else []


def abandoned(cluster: Cluster, obj: Obj) -> bool:
    """Whether it has owners and all are gone or going, in which case the garbage collector is about to delete it."""
    owners = meta_of(obj).owners
    return bool(owners) and not any(_living(cluster, owner) == owner.uid for owner in owners)


def _living(cluster: Cluster, owner: Ref) -> str | None:
    try:
        kind = cluster.kind(*owner.group_kind)
    except UnknownKind:
        return None
    live = cluster.get(kind, owner.namespace, owner.name)
    if live and stands_for(live, owner.uid) and not live["metadata"].get("deletionTimestamp"):
        return str(live["metadata"]["uid"])
    return None

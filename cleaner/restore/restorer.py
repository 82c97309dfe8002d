"""Puts one object back. It creates what is gone, changes only what the run changed, and leaves all else alone."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from cleaner.actions import swap
from cleaner.actions.field_managers import give_back
from cleaner.actions.fresh import REPLACES, annotated, annotation, revived, variants
from cleaner.actions.immutable import finalizer_hold, refused_fields
from cleaner.api.catalog import CLAIM, CONTAINER_KINDS, CRD, ENDPOINTS, NAMESPACE, SECRET, SERVICE, STATEFUL_SET, VOLUME
from cleaner.api.errors import CleanerError
from cleaner.api.names import COPIED_ANNOTATIONS, IGNORE_UNTIL, RESTORED_FROM
from cleaner.api.objects import Kind, Obj, Ref, meta_of, ref_of
from cleaner.api.times import format_time, parse_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError, in_doubt
from cleaner.policy.backups import controller_of, makes_endpoints
from cleaner.policy.markers import Markers
from cleaner.restore.choice import Chosen
from cleaner.restore.default_account import filled_in, is_blank, is_default_account
from cleaner.restore.order import containers, defined_kind, provides
from cleaner.restore.references import abandoned, fix_owners, lost_volume, owned_again, rebind_volume, stands_for
from cleaner.restore.releases import Releases
from cleaner.restore.results import Done, written
from cleaner.restore.undone import is_undone, noted
from cleaner.store.backup.changed_fields import undone

# How long to wait for deleted objects to finish terminating, in seconds from the start of the restore.
CONTAINER_PATIENCE = 60.0
PATIENCE = 10.0
ATTEMPTS = 4
_EMPTIED = "it was terminating already when it was copied, and no backup holds what had been deleted with it by then"


class Restorer:
    """Safe to share between threads."""

    def __init__(self, cluster: Cluster, now: datetime, until: datetime, keep: Sequence[str], *, dry_run: bool) -> None:
        """`keep` are the Cleaner's keepAnnotations."""
        self._cluster, self._until, self._dry_run = cluster, until, dry_run
        self._markers, self._began = Markers(keep, now), time.monotonic()
        self._successors: dict[str, str] = {}  # Maps an old UID to the UID of the object that replaces it.
        self._created: set[object] = set()  # As `order.provides` names them, and by their place.
        self._new_uids: dict[str, str] = {}  # The part of `_successors` that this restore created.
        self._terminating_claims: dict[str, Ref] = {}  # By the key of the match that took them.
        self._releases = Releases(cluster, dry_run=dry_run)

    def put_back(self, chosen: Chosen, obj: Obj) -> Done:
        """Raises a CleanerError if the object could not be restored."""
        return self._releases.put_back(chosen, obj, self._put_back)

    def _put_back(self, chosen: Chosen, obj: Obj) -> Done:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                return self._attempt(chosen, obj)
            except ApiError as error:
                if error.code != 409 or attempt == ATTEMPTS:
                    raise CleanerError(str(error)) from None
        raise AssertionError

    def _attempt(self, chosen: Chosen, obj: Obj) -> Done:
        ref, copy = chosen.ref, chosen.copy
        if why := left_out(chosen, obj):
            return Done("LeftOut", f"left out: {why}")
        if self._dry_run and not self._created.isdisjoint(containers(obj)):
            # The server cannot try it before its Namespace or CRD is back.
            new, remark = revived(obj)
            notes = [remark or "", *self._rebind(new, ref.uid)]
            self._note_created(obj, obj)
            return written("would be created", None, notes, _missing(chosen, obj, new))
        kind = self._cluster.kind(*ref.group_kind, ref.api_version.rpartition("/")[2])
        live = self._settled(chosen, kind, obj)
        if live is None:
            if chosen.transformed and copy.state != "Due" and not chosen.named:
                raise CleanerError("it was deleted after the run changed it; name it as KIND/NAME to have it created")
            return self._create(chosen, kind, self._with_values(chosen, obj))
        if not stands_for(live, ref.uid):
            return self._handle_name_taken(chosen, kind, obj, live)
        self._successors[ref.key] = live["metadata"]["uid"]
        if chosen.transformed:
            if is_undone(live, chosen.tag):
                return self._finish("restored already", chosen, kind, obj, live)
            return self._revert(chosen, kind, self._with_values(chosen, obj), live)
        if live["metadata"]["uid"] != ref.uid:
            if owned := owned_again(live, obj, self._new_uids):
                live = live if self._dry_run else self._cluster.update(kind, owned)
                words = f"restored already, and {'would be ' * self._dry_run}tied to its restored owner"
                return self._finish(words, chosen, kind, obj, live)
            return self._finish("restored already", chosen, kind, obj, live)
        if self._orphaned(live) and not self._dry_run:
            fix_owners(self._cluster, live, self._successors)
            live = self._cluster.update(kind, self._marked(live))
            saved = "tied to its restored owner" if meta_of(live).owners else "no longer goes with its owner"
            return self._finish(f"still there, and {saved}", chosen, kind, obj, live)
        return Done("Untouched", "still there")

    def _finish(self, words: str, chosen: Chosen, kind: Kind, obj: Obj, live: Obj, notes: Sequence[str] = ()) -> Done:
        """Also runs for an object that is restored already, so that a second restore completes or repeats the first."""
        conflict = None if self._dry_run else give_back(self._cluster, kind, live, obj)
        return written(words, live, notes, [*_missing(chosen, obj, live), conflict])

    def _settled(self, chosen: Chosen, kind: Kind, obj: Obj) -> Obj | None:
        """Waits for a pending deletion to finish, and returns the object that has this name then, if any."""
        ref, seen = ref_of(obj), list[Obj | None]()

        def settled() -> bool:
            seen[:] = [live := self._cluster.get(kind, ref.namespace, ref.name)]
            if live is None or live["metadata"]["uid"] != ref.uid:
                return True
            return not (live["metadata"].get("deletionTimestamp") or (self._orphaned(live) and not self._dry_run))

        patience = CONTAINER_PATIENCE if ref.group_kind in CONTAINER_KINDS else PATIENCE
        swap.wait_until(settled, self._began + patience - time.monotonic())
        if (live := seen[0]) and live["metadata"].get("deletionTimestamp"):
            if ref.group_kind == CLAIM.group_kind:
                self._terminating_claims.update(dict.fromkeys(chosen.copy.goes_with, ref))
            held = ", ".join(live["metadata"].get("finalizers") or ())
            raise CleanerError(
                f"it is still terminating{f', held by {held}' * bool(held)}; restore again once it is gone"
            )
        return live

    def _orphaned(self, live: Obj) -> bool:
        """Whether its owner was restored with a new UID, in which case the garbage collector is about to delete it."""
        if ref_of(live).group_kind == CLAIM.group_kind:  # It is restored before its owner.
            return abandoned(self._cluster, live)
        return any(self._successors.get(owner.key, owner.key) != owner.key for owner in meta_of(live).owners)

    def _check_claims(self, ref: Ref) -> None:
        """A StatefulSet that came back first would create an empty PVC, and so take the name of the backed-up one."""
        if ref.group_kind == STATEFUL_SET.group_kind and (claim := self._terminating_claims.get(ref.key)):
            raise CleanerError(f"{claim} must be back first, or it gets an empty one; restore again once that is gone")

    def _create(self, chosen: Chosen, kind: Kind, obj: Obj) -> Done:
        self._check_claims(chosen.ref)
        ref, (new, remark) = ref_of(obj), revived(obj)
        notes = [remark] if remark else []
        notes += fix_owners(self._cluster, new, self._successors)
        notes += self._rebind(new, ref.uid)
        new = self._marked(annotated(new, {RESTORED_FROM: ref.uid} if ref.uid else {}))
        new = noted(new, chosen.tag) if chosen.transformed else new
        created = swap.create(self._cluster, kind, variants(new, obj), dry_run=self._dry_run)
        if len(variants(created, obj)) < len(variants(new, obj)):
            notes.append("its old cluster IP or node ports are taken, so it gets new ones")
        self._note_created(obj, obj if self._dry_run else created)
        if ref.group_kind == CRD.group_kind and not self._dry_run:
            swap.wait_until(lambda: self._serves(created), CONTAINER_PATIENCE)
        return self._finish(f"{'would be ' * self._dry_run}created", chosen, kind, obj, created, notes)

    def _rebind(self, new: Obj, old_uid: str | None) -> list[str]:
        if ref_of(new).group_kind != CLAIM.group_kind:
            return []
        if self._dry_run and (*VOLUME.group_kind, "", (new.get("spec") or {}).get("volumeName")) in self._created:
            return []
        return rebind_volume(self._cluster, new, old_uid, dry_run=self._dry_run)

    def _note_created(self, old: Obj, new: Obj) -> None:
        self._successors[ref_of(old).key] = self._new_uids[ref_of(old).key] = ref_of(new).key
        self._created |= {*provides(old), ref_of(old).place}

    def _serves(self, crd: Obj) -> bool:
        live = self._cluster.get(CRD, None, crd["metadata"]["name"]) or {}
        conditions = {item["type"]: item["status"] for item in live.get("status", {}).get("conditions") or ()}
        return conditions.get("Established") == "True" and bool(self._cluster.catalog().get(*defined_kind(crd)))

    def _handle_name_taken(self, chosen: Chosen, kind: Kind, obj: Obj, live: Obj) -> Done:
        ref = chosen.ref
        remade = controller_of(live) is not None and controller_of(live) == controller_of(obj)
        if is_default_account(ref) and not chosen.transformed:
            filled = filled_in(live, obj)
            if is_blank(live) or self._is_restored_namespace(ref.namespace or ""):
                marked = self._marked(annotated(filled, {RESTORED_FROM: ref.key}))
                live = self._cluster.update(kind, marked, dry_run=self._dry_run)
                self._successors[ref.key] = live["metadata"]["uid"]
                return self._finish(f"{'would be ' * self._dry_run}created", chosen, kind, obj, live)
            remade = filled == live
        if not chosen.copy.matched and (remade or self._has_generated_endpoints(ref)):
            return Done("Remade", "made again by its controller")
        raise CleanerError("another object has its name now, and is left alone; remove that one to restore this")

    def _has_generated_endpoints(self, ref: Ref) -> bool:
        service = (
            self._cluster.get(SERVICE, ref.namespace, ref.name) if ref.group_kind == ENDPOINTS.group_kind else None
        )
        return service is not None and makes_endpoints(service)

    def _is_restored_namespace(self, name: str) -> bool:
        """By this restore or an earlier one."""
        if name in self._created:
            return True
        namespace = self._cluster.get(NAMESPACE, None, name)
        return namespace is not None and annotation(namespace, RESTORED_FROM) is not None

    def _revert(self, chosen: Chosen, kind: Kind, obj: Obj, live: Obj) -> Done:
        changes, words = chosen.copy.changes, f"{'would be ' * self._dry_run}changed back"
        wanted = _whole(live, obj) if changes is None else undone(live, obj, changes)
        if wanted == live:
            live = self._note_undone(chosen, kind, live)
            if annotation(live, IGNORE_UNTIL) is None:  # No restore has written it.
                return Done("Untouched", "as it was already")
            return self._finish("as it was already", chosen, kind, obj, live)
        self._check_claims(chosen.ref)
        wanted = noted(wanted, chosen.tag, live)
        try:
            after = self._cluster.update(kind, self._marked(wanted), dry_run=self._dry_run)
        except ApiError as error:
            if error.code != 422:
                raise
            if refused_fields(error) is not None and annotation(live, REPLACES) == chosen.ref.uid:
                return self._swap_back(chosen, kind, wanted, live)
            # The server may have defaulted fields that fit only the changed object, as for another rollout strategy.
            whole = noted(_whole(live, obj), chosen.tag, live)
            after = self._cluster.update(kind, self._marked(whole), dry_run=self._dry_run)
            words += " whole, later edits too"
        return self._finish(words, chosen, kind, obj, after)

    def _note_undone(self, chosen: Chosen, kind: Kind, live: Obj) -> Obj:
        """For a change that someone else has undone. The object needs no restore, so a refusal is no failure."""
        if self._dry_run or chosen.copy.state != "Transformed":
            return live
        try:
            return self._cluster.update(kind, noted(live, chosen.tag))
        except ApiError as error:
            if error.code == 409:
                raise
            return live

    def _swap_back(self, chosen: Chosen, kind: Kind, wanted: Obj, live: Obj) -> Done:
        """Undoes a replace with another replace. The dependents of the current object are orphaned, not deleted."""
        meta = meta_of(live)
        marked = (f"kept by its {words}" for marker, words, _ in self._markers.on(meta) if marker.key != IGNORE_UNTIL)
        if hold := next(marked, None) or finalizer_hold(live):
            raise CleanerError(f"only a replace undoes the change, and its replacement is not deleted: {hold}")
        if meta.ref.group_kind in CONTAINER_KINDS:
            raise CleanerError("only a replace undoes the change, and that would delete all that it holds now")
        if meta.ref.group_kind == SERVICE.group_kind and (why := self._endpoints_hold(live)):
            raise CleanerError(f"only a replace undoes the change, and that would delete its Endpoints, {why}")
        new, remark = revived(wanted | {"status": (chosen.copy.obj or {}).get("status")})
        new = self._marked(annotated(new, {RESTORED_FROM: chosen.ref.key}))
        swap.rehearse(self._cluster, kind, live, new)
        if self._dry_run:
            return written("would be replaced by the original", None)
        try:
            self._cluster.delete(kind, meta, {"propagationPolicy": "Orphan"})
        except ApiError as error:
            if not in_doubt(error):
                raise
        original, created = chosen.copy.obj or live, swap.complete(self._cluster, kind, live, new)
        self._note_created(original, created)
        conflict = give_back(self._cluster, kind, created, live, original)
        return written("replaced by the original", created, [remark or ""], [conflict])

    def _endpoints_hold(self, service: Obj) -> str | None:
        """A Service's Endpoints go with it even under Orphan."""
        if (endpoints := self._cluster.get(ENDPOINTS, ref_of(service).namespace, ref_of(service).name)) is None:
            return None
        if not makes_endpoints(service):
            return "which no controller makes again; remove them first"
        return next((f"which are kept by their {words}" for _, words, _ in self._markers.on(meta_of(endpoints))), None)

    def _with_values(self, chosen: Chosen, obj: Obj) -> Obj:
        if not (name := chosen.copy.values_in):
            return obj
        holder = self._cluster.get(SECRET, chosen.ref.namespace, name)
        if holder is None:
            raise CleanerError(f"its values were in the Secret {name}, which is gone")
        try:
            annotations = obj["metadata"].get("annotations", {}) | json.loads(
                annotation(holder, COPIED_ANNOTATIONS) or "{}"
            )
        except (TypeError, ValueError):
            raise CleanerError(f"the annotation {COPIED_ANNOTATIONS} on Secret {name} is damaged; remove it") from None
        return obj | {"data": holder.get("data") or {}, "metadata": obj["metadata"] | {"annotations": annotations}}

    def _marked(self, obj: Obj) -> Obj:
        """Adds the ignore-until marker, unless the object has one that lasts longer."""
        if (present := annotation(obj, IGNORE_UNTIL)) is not None:
            with suppress(ValueError):
                present = present if parse_time(present) > self._until else None
        return annotated(obj, {IGNORE_UNTIL: present or format_time(self._until)})


def _whole(live: Obj, obj: Obj) -> Obj:
    """Returns the whole backed-up object, with the live object's identity and status."""
    mine = {key: value for key, value in obj["metadata"].items() if key in ("labels", "annotations")}
    theirs = {key: value for key, value in live["metadata"].items() if key not in ("labels", "annotations")}
    return obj | {"metadata": theirs | mine} | ({"status": live["status"]} if "status" in live else {})


def _missing(chosen: Chosen, obj: Obj, restored: Obj) -> list[str]:
    """Says what did not come back with the object."""
    return [] if chosen.transformed else [_EMPTIED] * chosen.emptied + lost_volume(obj, restored)


def left_out(chosen: Chosen, obj: Obj) -> str | None:
    """Returns why a dependent is not restored with its owner, or None. It is still restored if the user names it."""
    if chosen.copy.matched or chosen.named:
        return None
    group_kind = ref_of(obj).group_kind
    if group_kind == ("batch", "Job") and controller_of(obj) == ("batch", "CronJob"):
        return "its CronJob starts Jobs of its own"
    if group_kind == VOLUME.group_kind and annotation(obj, "pv.kubernetes.io/provisioned-by"):
        return "its storage was reclaimed with its PVC"
    return None

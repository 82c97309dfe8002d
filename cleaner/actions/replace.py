"""Replaces an object when the API server refuses a Transform as an update: deletes it and creates the changed one."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from cleaner.actions import swap
from cleaner.actions.delete import delete
from cleaner.actions.field_managers import give_back
from cleaner.actions.fresh import REPLACES, annotated, fresh
from cleaner.actions.immutable import hint, may_replace, refused_fields, replace_fallout
from cleaner.actions.protocol import NotDone, Worker
from cleaner.api.catalog import SECRET
from cleaner.api.errors import CleanerError
from cleaner.api.names import COPIED_ANNOTATIONS, IGNORE, LAST_APPLIED
from cleaner.api.objects import Obj, is_secret, meta_of
from cleaner.api.times import format_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError, in_doubt
from cleaner.policy.backups import obstacle
from cleaner.policy.decision import Decision, Result
from cleaner.policy.match import Match
from cleaner.policy.reasons import Reason
from cleaner.store.backup.backups import copy_of
from cleaner.store.backup.changed_fields import changed_paths, undone
from cleaner.store.backup.copies import RunId
from cleaner.store.backup.in_reports import ReportWriter
from cleaner.store.backup.report_parts import PartWriter
from cleaner.store.reports import new_batch


def replace_if_allowed(foreseen: Decision, worker: Worker, error: ApiError) -> Result:
    """`error` is the server's 422 to the update."""
    match, spec = foreseen.match, worker.context.cleaner.spec
    old, wanted = match.obj, match.wanted
    assert old is not None and wanted is not None
    if (fields := refused_fields(error)) is None:
        raise error
    if not may_replace(spec, match.meta):
        return Result(foreseen, Reason("Immutable", f"{hint(fields)}. The answer was: {error}"))
    decision = replace(foreseen, fallout=replace_fallout(match, fields, worker.plan.guard))
    if hold := decision.fallout.hold or obstacle(spec, match, decision.fallout):
        return Result(decision, hold)
    deadline, grace = worker.context.deadline, swap.grace_of(match.kind, old)
    if grace > deadline.remaining + swap.PATIENCE:
        why = f"its grace period of {grace:,}s would outlast the run, so it cannot be replaced; raise spec.timeout"
        return Result(decision, Reason("NotReplaceable", why))
    # Keep the fields that the Transform itself sets, even those that the server usually assigns.
    new = annotated(undone(fresh(wanted), wanted, changed_paths(old, wanted)), {REPLACES: match.key})
    try:
        with worker.checked(decision, deleting=True) as cluster:
            swap.rehearse(cluster, match.kind, old, new)
    except ApiError as refused:
        why = f"left alone, since a dry run of its replacement failed: {refused}"
        return Result(decision, Reason("Refused", why))
    if decision.fallout.taken != foreseen.fallout.taken and not (decision := worker.backups.store_one(decision)).due:
        return Result(decision, decision.reason)
    try:
        with _safety_copy(worker, decision):
            deadline.keep_open(grace + 4 * swap.PATIENCE)  # The timeout must not leave the object deleted.
            _delete(worker, decision)
            deadline.keep_open(grace + 4 * swap.PATIENCE)
            # Once the object is deleted nothing may stop the replace, so this client makes no safety checks.
            created = swap.complete(worker.context.acting_client, match.kind, old, new)
    except swap.Lost as lost:
        command = f"cleaner restore {worker.context.key.arguments} --run {format_time(worker.plan.run_time)}"
        return Result(decision, Reason("ReplaceLost", f"to get it back: {command}; {lost}"))
    notes = [
        f"replaced, since {fields} is immutable",
        give_back(worker.context.acting_client, match.kind, created, old),
    ]
    return Result(decision, Reason("Replaced", "; ".join(filter(None, notes))))


def _delete(worker: Worker, decision: Decision) -> None:
    """Returns normally if our delete took effect or may have, and raises otherwise."""
    try:
        with worker.checked(decision, deleting=True) as cluster:
            if delete(cluster, worker.context.cleaner.spec, decision.match).code == "AlreadyGone":
                raise CleanerError("someone else deleted it during the run, so it is not created again")
    except CleanerError as error:
        if not _maybe_sent(error) or _stays(worker.context.acting_client, decision.match):
            raise


def _maybe_sent(error: BaseException | None) -> bool:
    """Follows the chain of errors, since `delete` raises a new one when it cannot tell what a lost request did."""
    return isinstance(error, CleanerError) and (in_doubt(error) or _maybe_sent(error.__context__))


def _stays(cluster: Cluster, match: Match) -> bool:
    try:
        live = swap.look(cluster, match.kind, match.obj or {})
    except CleanerError:
        return False  # `swap.complete` keeps checking.
    return live is not None and (meta := meta_of(live)).ref.uid == match.meta.ref.uid and not meta.terminating


@contextmanager
def _safety_copy(worker: Worker, decision: Decision) -> Iterator[None]:
    """If the Cleaner has no backups, stores a temporary copy for `cleaner restore` until the object exists again."""
    if worker.backups.asked_for:
        yield
        return
    context, copy, run = worker.context, copy_of(decision.match), RunId(worker.plan.run_time, new_batch())
    writer = ReportWriter(PartWriter(context.operator_client, context.cleaner, run))
    holder, needed = None, False
    try:
        try:
            if copy.obj and is_secret(copy.obj):
                with worker.checked(decision, deleting=True) as cluster:
                    holder = cluster.create(SECRET, _holder(copy.obj, f"cleaner-copy-{run.batch}"), brief=True)
                copy = replace(copy, obj=_without_values(copy.obj), values_in=holder["metadata"]["name"])
            writer.add([copy])
        except ApiError as error:
            why = f"no copy can be stored first; set storeResourcePath: {error}"
            raise NotDone(Reason("BackupFailed", f"left alone, since {why}")) from None
        needed = True
        try:
            yield
        except CleanerError as error:
            needed = isinstance(error, swap.Lost) or _maybe_sent(error)  # A lost delete may yet arrive.
            raise
        needed = False
    finally:
        if not needed:
            _discard(worker, writer, holder)


def _discard(worker: Worker, writer: ReportWriter, holder: Obj | None) -> None:
    try:
        writer.close([])
        if holder:
            worker.context.acting_client.delete(SECRET, meta_of(holder))
    except CleanerError as error:
        worker.context.reading.warnings.append(f"a copy that a replace no longer needs could not be removed: {error}")


def _holder(secret: Obj, name: str) -> Obj:
    """Builds a Secret to hold the values. It is in the same namespace, so no new user can read them."""
    # Annotations can repeat the values. They are stored as one JSON value, so that no controller acts on them.
    copied = {key: value for key, value in secret["metadata"].get("annotations", {}).items() if key != LAST_APPLIED}
    annotations = {IGNORE: "true", COPIED_ANNOTATIONS: json.dumps(copied, ensure_ascii=False)}
    metadata = {"name": name, "namespace": secret["metadata"]["namespace"], "annotations": annotations}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": secret.get("data") or {}}


def _without_values(secret: Obj) -> Obj:
    bare = {key: value for key, value in secret.items() if key != "data"}
    return bare | {"metadata": secret["metadata"] | {"annotations": {}}}

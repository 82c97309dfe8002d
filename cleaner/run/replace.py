"""A Transform that the server will not take as an update: delete the object, and create it changed."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import cast

from cleaner.api.catalog import SECRET
from cleaner.api.errors import CleanerError
from cleaner.api.names import COPIED_ANNOTATIONS, IGNORE, LAST_APPLIED
from cleaner.api.objects import Obj, is_secret, meta_of
from cleaner.api.times import format_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError, in_doubt, refusal
from cleaner.restore import swap
from cleaner.restore.fresh import REPLACES, annotated, fresh
from cleaner.run import actions
from cleaner.run.act import Actor, Held
from cleaner.run.immutable import hint, may_replace, refused_fields, replace_fallout
from cleaner.run.plan import Task
from cleaner.store.backup import obstacle
from cleaner.store.backup.backups import copy_of
from cleaner.store.backup.changes import changed_paths, undone
from cleaner.store.backup.copies import RunId
from cleaner.store.backup.in_reports import ReportWriter
from cleaner.store.reports import new_batch


def replace_if_allowed(actor: Actor, task: Task, error: ApiError) -> actions.Result:
    """`error` is the server's 422 to the update."""
    plan, match = actor.plan, task.match
    spec, old = plan.cleaner.spec, match.obj
    assert old is not None and match.wanted is not None
    if (fields := refused_fields(error)) is None:
        raise error
    if not may_replace(spec, match.meta):
        return "Failed", f"{hint(fields)}. The answer was: {refusal(error, match.wanted)}"
    foreseen, task.fallout = task.fallout, replace_fallout(match, fields, plan.guards)
    if hold := task.fallout.hold or obstacle(spec, match, task.fallout):
        raise Held(hold)
    # What the Transform itself sets stands, even where the server usually chooses.
    new = undone(fresh(match.wanted), match.wanted, changed_paths(old, match.wanted))
    new = annotated(new, {REPLACES: match.key})
    try:
        with actor.guarded(task, deleting=True) as cluster:
            swap.rehearse(cluster, match.kind, old, new)
    except ApiError as refused:
        return "Failed", f"left alone, since a dry run of its replacement failed: {refusal(refused, match.wanted)}"
    if actor.backups and task.fallout.taken != foreseen.taken and not actor.backups.store([task]):
        return "Failed", task.entry.reason or "its backup cannot be stored"
    try:
        with _safety_copy(actor, task):
            _delete(actor, task)
            # From here on nothing may stop us: `actor.cluster` asks no permit.
            swap.complete(actor.cluster, match.kind, old, new)
    except swap.Lost as lost:
        time = format_time(plan.report.spec.run_time or plan.reading.now)
        return "Failed", f"to get it back: cleaner restore {plan.cleaner.name} --run {time}; {lost}"
    return "Transformed", f"replaced, since {fields} is immutable"


def _delete(actor: Actor, task: Task) -> None:
    """Returns if our delete has, or may have, taken effect."""
    try:
        with actor.guarded(task, deleting=True) as cluster:
            if actions.delete(cluster, actor.plan.cleaner.spec, task.match)[1] == "it was already gone":
                raise CleanerError("someone else deleted it during the run, so it is not created again")
    except CleanerError as error:
        if not _maybe_sent(error) or _stays(actor.cluster, task):
            raise


def _maybe_sent(error: BaseException | None) -> bool:
    """`actions.delete` raises anew when it cannot find out what became of a lost request."""
    return isinstance(error, CleanerError) and (in_doubt(error) or _maybe_sent(error.__context__))


def _stays(cluster: Cluster, task: Task) -> bool:
    ref = task.match.meta.ref
    try:
        live = swap.look(cluster, task.match.kind, task.match.obj or {})
    except CleanerError:
        return False  # `swap.complete` goes on asking.
    return live is not None and (meta := meta_of(live)).ref.uid == ref.uid and not meta.terminating


@contextmanager
def _safety_copy(actor: Actor, task: Task) -> Iterator[None]:
    """For a Cleaner that asks for no backup: a copy for `cleaner restore`, until the object exists again."""
    if actor.backups:
        yield
        return
    plan, copy = actor.plan, copy_of(task.match)
    run = RunId(plan.report.spec.run_time or plan.reading.now, new_batch())
    writer = ReportWriter(cast(Cluster, plan.reading.operator_client), plan.cleaner, run, any_size=True)
    holder, needed = None, False
    try:
        try:
            if copy.obj and is_secret(copy.obj):
                with actor.guarded(task, deleting=True) as cluster:
                    holder = cluster.create(SECRET, _holder(copy.obj, f"cleaner-copy-{run.batch}"), brief=True)
                copy = replace(copy, obj=_without_values(copy.obj), values_in=holder["metadata"]["name"])
            writer.add([copy])
        except ApiError as error:
            why = refusal(error, task.match.wanted)
            raise CleanerError(f"left alone, since no copy can be stored first; set storeResourcePath: {why}") from None
        needed = True
        try:
            yield
        except CleanerError as error:
            needed = isinstance(error, swap.Lost) or _maybe_sent(error)  # A lost delete may yet arrive.
            raise
        needed = False
    finally:
        if not needed:
            _discard(actor, writer, holder)


def _discard(actor: Actor, writer: ReportWriter, holder: Obj | None) -> None:
    try:
        writer.close([])
        if holder:
            actor.cluster.delete(SECRET, meta_of(holder))
    except CleanerError as error:
        actor.plan.reading.warnings.append(f"a copy that a replace no longer needs could not be removed: {error}")


def _holder(secret: Obj, name: str) -> Obj:
    """A Secret's values stay in a Secret of the same namespace, where only those who could read them can."""
    # Annotations can repeat the values. They are wrapped, so that no controller obeys them here.
    copied = {key: value for key, value in secret["metadata"].get("annotations", {}).items() if key != LAST_APPLIED}
    annotations = {IGNORE: "true", COPIED_ANNOTATIONS: json.dumps(copied, ensure_ascii=False)}
    metadata = {"name": name, "namespace": secret["metadata"]["namespace"], "annotations": annotations}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": secret.get("data") or {}}


def _without_values(secret: Obj) -> Obj:
    bare = {key: value for key, value in secret.items() if key != "data"}
    return bare | {"metadata": secret["metadata"] | {"annotations": {}}}

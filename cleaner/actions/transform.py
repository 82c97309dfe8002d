"""The Transform action. It changes each object with a Lua script or a patch, and writes it back with one update."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from cleaner.actions import immutable
from cleaner.actions.lost_answers import look_again
from cleaner.actions.patch import parse_patch, patched
from cleaner.actions.protocol import NotDone, Worker
from cleaner.api.cleaner import Action, CleanerSpec
from cleaner.api.errors import BadInput, CleanerError, Problem
from cleaner.api.objects import Obj
from cleaner.api.report import State
from cleaner.api.text import plain
from cleaner.api.times import server_time
from cleaner.kube.errors import ApiError, in_doubt
from cleaner.plan.cascade_guard import CascadeGuard
from cleaner.plan.intent import Foresight
from cleaner.policy.cascade import NO_FALLOUT, Fallout
from cleaner.policy.decision import Decision, Result
from cleaner.policy.judge import NO_CHANGE
from cleaner.policy.match import Match
from cleaner.policy.reasons import Reason
from cleaner.policy.removal import REQUEST, removals_by_update
from cleaner.selection.check import script_errors
from cleaner.selection.holding import Holding
from cleaner.selection.rule import Reading

if TYPE_CHECKING:
    from cleaner.kube.cluster import Cluster

FIELD_MANAGER = "cleaner-transform"
_TRANSFORMED = Reason("Transformed", "transformed")
_FINALIZED = Reason("Deleted", "deleted: it was terminating, and the Transform took off the finalizer that held it")
_IDENTITY = ("name", "namespace")
# Copied from the original, since a script may leave them out. The resourceVersion is the update's precondition.
_SERVERS_OWN = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields")


class Transform:
    name: Action = "Transform"
    done_state: State = "Transformed"
    done, removes, needs_objects = "transformed", False, True

    def __init__(self, spec: CleanerSpec) -> None:
        self._spec = spec

    def problems(self) -> Iterator[Problem]:
        yield from script_errors(("spec", "transform"), self._spec.transform, "transform")
        if self._spec.patch:
            try:
                parse_patch(self._spec.patch)
            except BadInput as error:
                yield Problem(("spec", "patch"), str(error))

    def prepare(self, matches: Sequence[Match], reading: Reading) -> Sequence[Match]:
        objects = {match.key: match.obj for match in matches if match.obj and not match.error}
        holding, given = Holding.of(reading), {match.key: match for match in matches}
        keys = list(objects)

        def arrived(index: int, result: tuple[Obj | None, str | None, str | None]) -> None:
            if holding:
                holding.hold_result(given[keys[index]], *result)

        if self._spec.transform:
            from cleaner.selection.lua import transform

            results = transform(self._spec.transform, list(objects.values()), reading, arrived)
        else:
            patch, results = parse_patch(self._spec.patch or ""), []
            for index, obj in enumerate(objects.values()):
                results.append(patched(obj, patch))
                arrived(index, results[-1])
        by_key = dict(zip(objects, results, strict=True))
        return [_prepared(match, *by_key[match.key]) if match.key in by_key else match for match in matches]

    def foresee(self, match: Match, guard: CascadeGuard, *, changed: bool) -> Foresight:
        foreseen = self._deletions(match, guard, changed=changed)
        if unmarking := _unmarking(match, guard):
            return foreseen._replace(remark=f"{foreseen.remark or 'due'}; {unmarking}")
        return foreseen

    def apply(self, decision: Decision, worker: Worker) -> Result:
        result = self._write(decision, worker)
        if result.reason.state == "Transformed" and (unmarking := _unmarking(decision.match, worker.plan.guard)):
            return replace(result, reason=result.reason._replace(text=f"{result.reason.text}; {unmarking}"))
        return result

    def _deletions(self, match: Match, guard: CascadeGuard, *, changed: bool) -> Foresight:
        replaced = immutable.foresee(self._spec, match, guard, changed=changed)
        removals = removals_by_update(match.obj, match.wanted) if match.obj and match.wanted else []
        if replaced.fallout.hold or not removals:
            return replaced
        fallouts = [guard.fallout(match, removal, changed=changed) for removal in removals]
        held = [fallout for fallout in fallouts if fallout.hold]
        if not (found := held or [fallout for fallout in fallouts if fallout is not NO_FALLOUT]):
            return replaced
        return Foresight(found[0], _remark(found[0]) or replaced.remark)

    def _write(self, decision: Decision, worker: Worker) -> Result:
        # What a replace would take with it does not concern the update.
        update = replace(decision, fallout=NO_FALLOUT) if decision.fallout.removal is REQUEST else decision
        try:
            with worker.checked(update, deleting=False) as cluster:
                return Result(update, _update(cluster, decision.match, update.fallout))
        except ApiError as error:
            if error.code != 422:
                raise
            from cleaner.actions.replace import replace_if_allowed  # It loads the API client and the backups.

            return replace_if_allowed(decision, worker, error)

    def may_have_acted(self, match: Match, since: datetime) -> bool:
        """The API server notes when each field manager last changed an object."""
        managers = (match.obj or {}).get("metadata", {}).get("managedFields") or ()
        times = (server_time(found.get("time")) for found in managers if found.get("manager") == FIELD_MANAGER)
        return any(time and time >= since for time in times)


def _prepared(match: Match, wanted: Obj | None, message: str | None, error: str | None) -> Match:
    obj = match.obj or {}
    if (error := error or _changed_identity(obj, wanted)) or not wanted:
        return replace(match, error=error)
    own = {key: obj["metadata"][key] for key in _SERVERS_OWN if key in obj["metadata"]}
    wanted = wanted | {"metadata": wanted["metadata"] | own}
    return replace(match, wanted=wanted, message=plain(message) if message else match.message)


def _changed_identity(obj: Obj, wanted: Obj | None) -> str | None:
    if not isinstance(wanted, dict) or not isinstance(metadata := wanted.get("metadata"), dict):
        return "the Transform must give a whole object, with its metadata"
    if odd := next((key for key in ("labels", "annotations") if not isinstance(metadata.get(key) or {}, dict)), None):
        return f"the Transform must leave metadata.{odd} a map"
    changed = [key for key in ("apiVersion", "kind") if wanted.get(key) != obj[key]]
    changed += [f"metadata.{key}" for key in _IDENTITY if metadata.get(key) != obj["metadata"].get(key)]
    if metadata.get("uid", obj["metadata"].get("uid")) != obj["metadata"].get("uid"):
        changed.append("metadata.uid")
    return f"a Transform may not change an object's identity, but it changes {changed[0]}" if changed else None


def _unmarking(match: Match, guard: CascadeGuard) -> str | None:
    """Users may take a keep marker off on purpose, but a Delete can follow, so it must not go unnoticed."""
    losses = guard.keeping.markers.lost(match.obj, match.wanted) if match.obj and match.wanted else ()
    return f"the Transform {' and '.join(losses)}" if losses else None


def _deletes(fallout: Fallout) -> str | None:
    """What an update deletes, as the end of a sentence."""
    removal = fallout.removal
    if removal is REQUEST or (removal.scale_down and not fallout.taken):
        return None
    if not removal.scale_down:
        return f"{removal.doing} lets Kubernetes delete it"
    more = f" and {len(fallout.taken) - 1:,} more" if len(fallout.taken) > 1 else ""
    return f"{removal.doing} deletes {fallout.taken[0].ref}{more}"


def _remark(fallout: Fallout) -> str | None:
    return (words := _deletes(fallout)) and f"due; {words}"


def _update(cluster: Cluster, match: Match, fallout: Fallout) -> Reason:
    assert match.wanted is not None
    done = Reason("Transformed", f"transformed; {words}") if (words := _deletes(fallout)) else _TRANSFORMED
    finalizing = fallout.removal.already_deleted
    try:
        answer = cluster.update(match.kind, match.wanted, brief=True, manager=FIELD_MANAGER)
    except CleanerError as error:
        live = look_again(cluster, match, "transformed") if in_doubt(error) else None
        if live is None and finalizing and in_doubt(error):
            return _FINALIZED._replace(inferred=True)
        if live is None or live["metadata"]["resourceVersion"] == match.meta.resource_version:
            raise
        if not _shows(live, match.obj, match.wanted):
            lost = Reason("AnswerLost", "the answer to the update was lost, so it is not made again in this run")
            raise NotDone(lost) from None
        return done
    # When an update removes the object, the API server answers as if nothing had changed.
    if finalizing and look_again(cluster, match, "deleted") is None:
        return _FINALIZED
    if answer["metadata"]["resourceVersion"] == match.meta.resource_version:
        return Reason("NoChange", f"{NO_CHANGE.text}: the API server drops changes to status and unknown fields")
    return done


def _shows(live: Any, before: Any, wanted: Any) -> bool:
    """Whether `live` has every change from `before` to `wanted`."""
    if isinstance(live, dict) and isinstance(before, dict) and isinstance(wanted, dict):
        return all(_shows(live.get(key), before.get(key), wanted.get(key)) for key in before | wanted)
    return bool(wanted in (before, live))

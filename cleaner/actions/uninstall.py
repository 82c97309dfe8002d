"""The Delete action of a Cleaner that selects Helm releases. It deletes a release's members, and then its records.

Kubernetes has no transactions, so every delete is first tried as a dry run. The latest record goes last: a release
whose uninstall is cut short is still there, with its history, and the next run finishes it.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from cleaner.actions.delete import Delete, delete, request_for
from cleaner.actions.protocol import NotDone, Worker
from cleaner.api.catalog import NAMESPACE, RELEASE, is_release
from cleaner.api.cleaner import DeleteOptions
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Meta
from cleaner.api.text import counted
from cleaner.helm.order import uninstall_rank
from cleaner.kube.errors import ApiError, in_doubt
from cleaner.policy.cascade import NO_FALLOUT, Fallout
from cleaner.policy.decision import Decision, Result
from cleaner.policy.match import Match
from cleaner.policy.reasons import Reason
from cleaner.policy.releases import with_what_stays

if TYPE_CHECKING:
    from cleaner.kube.cluster import Cluster

ATTEMPTS = 8  # Deleting one member makes controllers write the status of others.
FRESH_FOR = 0.2


class Uninstall(Delete):
    def apply(self, decision: Decision, worker: Worker) -> Result:
        if not is_release(decision.match.meta.ref):
            return super().apply(decision, worker)
        # The first client checks the whole release before each write. The second checks only the run and the markers.
        with (
            worker.checked(decision, deleting=True) as whole,
            worker.checked(replace(decision, fallout=NO_FALLOUT), deleting=True) as client,
        ):
            return _Uninstall(decision, worker, client.affecting(decision.fallout.taken)).carry_out(_check_of(whole))


class _Outdated(CleanerError):
    """The part, or what goes with it, changed while its delete was waiting to be sent."""


class _Uninstall:
    def __init__(self, decision: Decision, worker: Worker, client: Cluster) -> None:
        self._decision, self._worker, self._client, self._release = decision, worker, client, decision.match.meta
        spec = worker.context.cleaner.spec
        options = spec.delete_options or DeleteOptions()
        # Helm asks for Background. With the server's default, a Job would leave its Pods behind.
        options = options.model_copy(update={"propagation_policy": options.propagation_policy or "Background"})
        self._spec = spec.model_copy(update={"delete_options": options})
        self._parts = sorted(decision.fallout.parts, key=lambda meta: uninstall_rank(meta.ref, self._release.ref))
        self._copied = {meta.ref.key: meta.resource_version for meta in decision.fallout.taken}
        self._went: list[Fallout] = []
        self._terminating = 0
        self._in_doubt = False

    def carry_out(self, check_whole: Callable[[], None]) -> Result:
        self._check_unchanged()
        for part in self._parts:
            self._rehearse(part)
        check_whole()
        try:
            for number, part in enumerate(self._parts):
                if number:
                    self._worker.wait_for_slot()
                if self._delete(part) and part.ref.place == (*NAMESPACE.group_kind, "", self._release.ref.namespace):
                    break  # The records go with the release's own Namespace.
        except CleanerError as error:
            if not (self._went or self._in_doubt):
                raise
            done = f"{len(self._went):,} of its {len(self._parts):,} objects and records went"
            text = f"partly uninstalled: {done}, and then: {error}; the next run goes on if it is still due"
            return Result(self._as_it_went(), Reason("Unfinished", text))
        waiting = f", {self._terminating:,} of them still terminating" * bool(self._terminating)
        text = f"uninstalled: {counted(len(self._went), 'object')} deleted, its records included{waiting}"
        return Result(self._as_it_went(), with_what_stays(Reason("Deleted", text), self._decision.fallout.left))

    def _check_unchanged(self) -> None:
        """Stands in for a precondition. After a 409 the run judges the release again."""
        ref = self._release.ref
        metadata = (self._client.get(RELEASE, ref.namespace, ref.name) or {}).get("metadata", {})
        if (metadata.get("uid"), metadata.get("resourceVersion")) != (ref.uid, self._release.resource_version):
            self._worker.plan.guard.releases.read_again(self._release)
            raise ApiError(409, f"{ref} keeps changing")

    def _rehearse(self, part: Meta) -> None:
        """A dry run passes authorization and admission as the delete would."""
        meta: Meta | None = part
        for attempt in range(1, ATTEMPTS + 1):
            if meta is None or meta.terminating:
                return
            try:
                options, evict = request_for(self._spec, meta)
                self._client.delete(self._match(meta).kind, meta, options | {"dryRun": ["All"]}, evict=evict)
                return
            except ApiError as error:
                if error.says_absent(meta.ref.name):
                    return
                if error.code != 409 or attempt == ATTEMPTS:
                    text = f"left as it is, since deleting {meta.ref} would be refused: {error}"
                    raise NotDone(Reason("Refused", text)) from None
            meta = next(iter(self._read(part).parts), None)

    def _delete(self, part: Meta) -> bool:
        """False if the part is gone or going already, or if the release has let go of it since it was judged."""
        for _ in range(ATTEMPTS):
            fallout = self._read(part)
            if not fallout.parts or (meta := fallout.parts[0]).terminating:
                return False
            client = self._client.before_each_write(self._check_for(fallout))
            self._back_up(fallout)
            try:
                reason = delete(client, self._spec, self._match(meta))
            except CleanerError as error:
                self._in_doubt |= in_doubt(error) or (isinstance(error, NotDone) and error.reason.code == "AnswerLost")
                if isinstance(error, _Outdated) or (isinstance(error, ApiError) and error.code == 409):
                    continue
                if isinstance(error, ApiError):
                    raise NotDone(Reason("Refused", f"cannot delete {meta.ref}: {error}")) from None
                raise
            self._went += [fallout] if reason.code == "Deleted" else []
            self._terminating += reason.text.startswith("terminating")
            return True
        raise NotDone(Reason("Refused", f"cannot delete {part.ref}, since it keeps changing"))

    def _read(self, part: Meta) -> Fallout:
        """Reads the part, all that would go with it and the release's records again."""
        fallout = self._worker.plan.guard.read_part_again(self._decision.match, part.ref)
        if fallout.hold:
            raise NotDone(fallout.hold)
        return fallout

    def _check_for(self, fallout: Fallout) -> Callable[[], None]:
        """A retry, or a request that had to wait, must not rest on an old reading."""
        read_at, attempts, check_run = time.monotonic(), 0, _check_of(self._client)

        def check() -> None:
            nonlocal attempts
            attempts += 1
            check_run()
            if attempts > 1 or time.monotonic() - read_at > FRESH_FOR:
                fresh = self._read(fallout.parts[0])
                if fresh.parts != fallout.parts or fresh.causes.keys() - fallout.causes.keys():
                    raise _Outdated(f"{fallout.parts[0].ref} changed")
                check_run()

        return check

    def _back_up(self, fallout: Fallout) -> None:
        """Copies a part again if it has changed, or has new dependents."""
        part, versions = fallout.parts[0], {meta.ref.key: meta.resource_version for meta in fallout.taken}
        if self._copied.get(part.ref.key) == part.resource_version and versions.keys() <= self._copied.keys():
            return
        # The copies of what has gone already stay linked to a match that is terminating.
        match = replace(self._decision.match, meta=replace(self._release, terminating=True))
        again = replace(self._decision, candidate=replace(self._decision.candidate, match=match), fallout=fallout)
        if not (stored := self._worker.backups.store_one(again)).due:
            raise NotDone(stored.reason)
        self._copied |= versions

    def _match(self, meta: Meta) -> Match:
        return Match(self._client.kind(*meta.ref.group_kind, meta.ref.api_version.rpartition("/")[2]), meta)

    def _as_it_went(self) -> Decision:
        taken = {meta.ref.key: meta for fallout in self._went for meta in fallout.taken}
        # An owner that went earlier is no longer among the causes of a dependent that it shared.
        causes = {key: needed for fallout in self._went for key, needed in fallout.causes.items()}
        parts = tuple(fallout.parts[0] for fallout in self._went)
        fallout = replace(self._decision.fallout, taken=tuple(taken.values()), causes=causes, parts=parts)
        return replace(self._decision, fallout=fallout)


def _check_of(client: Cluster) -> Callable[[], None]:
    check = client.request_policy.before_write
    assert check is not None
    return check

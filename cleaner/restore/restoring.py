"""Runs a restore: chooses the copies, orders them, and restores each. One failure does not stop the others."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj, Ref
from cleaner.api.schedule import parse_schedule
from cleaner.api.text import plain
from cleaner.api.times import server_time
from cleaner.kube.cluster import Cluster
from cleaner.policy.key import CleanerKey
from cleaner.progress import Progress, quietly
from cleaner.restore.choice import Chosen, choose
from cleaner.restore.order import waves
from cleaner.restore.restorer import Restorer
from cleaner.restore.runs import History

AT_ONCE = 16
IGNORED_FOR = timedelta(weeks=1)
_LATE_START = timedelta(days=1)  # A run can start after its time.


@dataclass(frozen=True)
class Restored:
    ref: Ref
    ok: bool
    words: str
    run: datetime


def restore(
    cluster: Cluster,
    key: CleanerKey,
    now: datetime,
    *,
    run: datetime | None = None,
    only: Sequence[str] = (),
    namespace: str | None = None,
    dry_run: bool = False,
    source: str | None = None,
    progress: Progress = quietly,
) -> list[Restored]:
    """`only` holds KIND/NAME, and `source` stands in for storeResourcePath. Results come in the order of the work."""
    history = History(cluster, key, source)
    if not history.runs:
        asks = history.spec.get("storeResourcePath") or history.spec.get("rollback") is not None
        why = (
            "no run has acted, or its backup has expired" if asks else "it sets neither rollback nor storeResourcePath"
        )
        raise CleanerError(f"Cleaner {key} has no backup to restore: {why}")
    until, keep = _ignore_until(history.manifest, now), history.spec.get("keepAnnotations") or ()
    results, loaded = list[Restored](), list[tuple[Chosen, Obj]]()
    for chosen in choose(cluster, history.runs, run, only, namespace):
        try:
            loaded.append((chosen, chosen.run.load(chosen.copy)))
        except CleanerError as error:
            results.append(Restored(chosen.ref, False, plain(str(error)), chosen.run.time))
    restorer = Restorer(cluster, now, until, list(filter(None, keep)), dry_run=dry_run)

    def put_back(number: int) -> Restored:
        chosen, obj = loaded[number]
        try:
            return Restored(chosen.ref, True, plain(restorer.put_back(chosen, obj)), chosen.run.time)
        except CleanerError as error:
            return Restored(chosen.ref, False, plain(str(error)), chosen.run.time)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        for wave in waves([obj for _, obj in loaded]):
            progress(f"Restoring: {len(results):,} of {len(loaded):,}")
            results += pool.map(put_back, wave)
    return results


def _ignore_until(cleaner: Obj | None, now: datetime) -> datetime:
    """Returns how long Cleaners should ignore restored objects: at least a week, and past the Cleaner's next run."""
    following = None
    if cleaner:
        spec, created = cleaner["spec"], server_time(cleaner["metadata"].get("creationTimestamp"))
        with suppress(ValueError):
            following = parse_schedule(spec.get("schedule") or "", spec.get("timeZone")).next(now, created or now)
    return max(now + IGNORED_FOR, (following or now) + _LATE_START)

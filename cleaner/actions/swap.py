"""Creates a new object in place of one that cannot be updated. A forced replace uses it, and so does its restore."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from cleaner.actions.field_managers import give_back
from cleaner.actions.fresh import REPLACES, annotated, annotation, revived, variants
from cleaner.api.errors import CleanerError
from cleaner.api.names import RESTORED_FROM
from cleaner.api.objects import Kind, Obj, ref_of
from cleaner.api.selectors import name_is
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.retry import PAUSE, retry

T = TypeVar("T")
PATIENCE = 60.0  # Seconds, beyond a Pod's grace period.
_REFUSALS_PASS_IN = 5.0  # A quota still counts a deleted object for a moment.


class Lost(CleanerError):
    """The old object is deleted or terminating, and we could not create one in its place."""


def create(cluster: Cluster, kind: Kind, choices: Sequence[Obj], *, dry_run: bool = False) -> Obj:
    """Creates the first of `choices` that the server accepts.

    Each carries an annotation by which we recognise it if the response is lost.
    """
    for obj in choices:
        try:
            return cluster.create(kind, obj, dry_run=dry_run)
        except ApiError as error:
            if error.maybe_done and not dry_run and (live := _ours(cluster, kind, obj)):
                return live
            if error.code != 422 or obj is choices[-1]:
                raise
    raise ValueError("nothing to create")


def rehearse(cluster: Cluster, kind: Kind, old: Obj, new: Obj) -> None:
    """Creates `new` as a dry run, and raises if it is refused.

    The server checks the name last, so "already exists" means that everything else is accepted.
    """
    try:
        cluster.create(kind, variants(new, old)[-1], dry_run=True)
    except ApiError as error:
        if error.status.get("reason") != "AlreadyExists":
            raise


def complete(cluster: Cluster, kind: Kind, old: Obj, new: Obj) -> Obj:
    """Waits until the deleted `old` is gone, and creates `new`. If that fails, creates `old` again and raises.

    `cluster` must have no checks before writes, since nothing may stop this step.
    """
    try:
        if not wait_until(lambda: _patiently(lambda: is_gone(cluster, kind, old)), PATIENCE + grace_of(kind, old)):
            raise CleanerError("it is still terminating")
    except CleanerError as error:
        raise Lost(f"it was deleted to be replaced, but {error}") from None
    try:
        return _patiently(lambda: create(cluster, kind, variants(new, old)))
    except CleanerError as error:
        if isinstance(error, ApiError) and error.code == 409:
            raise Lost("it was deleted to be replaced, and someone else created it again first") from None
        why = str(error)
    original = annotated(revived(old)[0], {RESTORED_FROM: old["metadata"]["uid"]})
    try:
        back = _patiently(lambda: create(cluster, kind, variants(original, old)))
    except CleanerError as error:
        raise Lost(f"it is gone: its replacement was refused ({why}), and so was it ({error})") from None
    words = f"the original was put back, since its replacement was refused: {why}"
    raise CleanerError("; ".join(filter(None, [words, give_back(cluster, kind, back, old)])))


def grace_of(kind: Kind, obj: Obj) -> int:
    return int((obj.get("spec") or {}).get("terminationGracePeriodSeconds", 0)) if kind.kind == "Pod" else 0


def is_gone(cluster: Cluster, kind: Kind, obj: Obj) -> bool:
    live = look(cluster, kind, obj)
    return live is None or live["metadata"]["uid"] != obj["metadata"]["uid"]


def look(cluster: Cluster, kind: Kind, obj: Obj) -> Obj | None:
    """Returns the object that has this name now. Falls back to list, since a run may lack the verb get."""
    ref = ref_of(obj)
    try:
        return cluster.get(kind, ref.namespace, ref.name)
    except ApiError as error:
        if error.code != 403:
            raise
    pages = cluster.pages(kind, ref.namespace, fields=(name_is(ref.name),))
    return next((found for page in pages for found in page), None)


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline, pause = time.monotonic() + seconds, 0.05
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
        pause = min(1.0, pause * 1.5)
    return True


def _ours(cluster: Cluster, kind: Kind, obj: Obj) -> Obj | None:
    live = look(cluster, kind, obj)
    same = live and all(annotation(live, key) == annotation(obj, key) for key in (RESTORED_FROM, REPLACES))
    return live if same else None


def _patiently(work: Callable[[], T]) -> T:
    """Retries for longer than usual, since giving up would leave the object deleted."""
    began = time.monotonic()

    def pause(error: CleanerError, attempt: int) -> float | None:
        # The API server has no error code for a full quota, only this text.
        passes_in = PATIENCE if error.transient else _REFUSALS_PASS_IN if "exceeded quota" in str(error) else 0
        return PAUSE if time.monotonic() - began < passes_in else None

    return retry(work, pause)

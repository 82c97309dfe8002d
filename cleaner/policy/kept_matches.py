"""Holds an object that would take along a match which the same Cleaner keeps, for whatever reason."""

from collections.abc import Callable, Iterator, Mapping

from cleaner.api.catalog import is_release
from cleaner.api.objects import Meta, Ref
from cleaner.helm.records import release_of
from cleaner.policy.cascade import Fallout
from cleaner.policy.reasons import Code, Reason


def kept_key(ref: Ref) -> str:
    """A Helm release goes by its name, which is all that the metadata of its records tell."""
    return "/".join(ref.place) if is_release(ref) else ref.key


def ended_by(root: Meta, fallout: Fallout) -> Iterator[Ref]:
    """Yields what goes with `root`. A Helm release ends with its current record, and may be named more than once."""
    for meta in (root, *fallout.taken):
        if meta is not root:
            yield meta.ref
        release = release_of(meta.ref)
        if release and release.place != root.ref.place and meta.labels.get("status") != "superseded":
            yield release


def hold_by_kept(
    root: Meta, fallout: Fallout, kept: Mapping[str, Reason], turn: Callable[[Ref], float] | None = None
) -> Reason | None:
    """`kept` is by `kept_key`. With `turn`, a match holds nothing whose turn comes before its own.

    A match that waits for its warning keeps nothing. It makes `root` wait too, which leaves its own warning valid.
    """
    waiting = None
    for ref in ended_by(root, fallout) if kept else ():
        if (why := kept.get(kept_key(ref))) and why.code == "Waiting":
            waiting = waiting or Reason("Waiting", f"{fallout.removal.doing} would take {ref} with it, {why.text}")
        elif why and not (turn and turn(root.ref) < turn(ref)):
            code: Code = "ListFailed" if why.code == "ListFailed" else "Dependent"
            return why.passed_on(ref, code, f"{fallout.removal.doing} would take {ref} with it: {why.text}")
    return waiting

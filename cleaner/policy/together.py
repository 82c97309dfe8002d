"""Makes the decisions of one run agree with each other.

What the run keeps must not go with something else, and what it deletes must not be said to stay.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from cleaner.api.catalog import is_release
from cleaner.api.cleaner import CleanerSpec
from cleaner.api.objects import Ref
from cleaner.helm.records import release_of
from cleaner.policy.aftermath import taken_along
from cleaner.policy.cascade import NO_FALLOUT
from cleaner.policy.decision import Decision
from cleaner.policy.kept_matches import hold_by_kept, kept_key
from cleaner.policy.reasons import Reason
from cleaner.policy.releases import record_hold, with_what_stays

UNWARNED = Reason("Waiting", "whose owner has not been warned for as long as notifiedFor asks")


def holds_others(decision: Decision) -> bool:
    """Two kinds of Kept entry only wait for something else to take them: an Entangled one, and a record of Helm's."""
    return decision.state == "Kept" and decision.reason.code != "Entangled" and not is_left_to_its_release(decision)


def is_left_to_its_release(decision: Decision) -> bool:
    match = decision.match
    return match.in_passing and decision.reason.code == "Managed" and bool(record_hold(match.meta))


def kept_among(decisions: Sequence[Decision]) -> dict[str, Reason]:
    return {kept_key(one.match.meta.ref): one.reason for one in decisions if holds_others(one)}


def unwarned_among(decisions: Sequence[Decision]) -> dict[str, Reason]:
    """These must not go with another match either."""
    return {kept_key(one.match.meta.ref): UNWARNED for one in decisions if one.warned_enough_from}


def held_by_each_other(
    decisions: Sequence[Decision], kept: Mapping[str, Reason], turn: Callable[[Ref], float] | None = None
) -> list[Decision]:
    """Keeps each one that would take a match in `kept`, and then those that would take it.

    `turn` says when a match is due. It holds nothing that goes before then.
    """
    settled = list(decisions)
    while kept:
        held = []
        for number, one in enumerate(settled):
            if one.state != "Kept" and (hold := hold_by_kept(one.match.meta, one.fallout, kept, turn)):
                settled[number] = replace(one.because(hold), fallout=NO_FALLOUT)
                held.append(settled[number])
        kept = kept_among(held)
    return settled


def going_with(taker: Ref) -> Reason:
    return Reason("Waiting", f"it is a record of a Helm release, so it is not deleted by itself, but with {taker}")


def with_records_that_go(decisions: Sequence[Decision]) -> list[Decision]:
    """A record that matched in passing is not called Kept if something that is due takes it."""
    if not any(map(is_left_to_its_release, decisions)):
        return list(decisions)
    taken = ((meta.ref, one.match.meta.ref) for one in decisions if one.due for meta in one.fallout.taken)
    takers = {ref.key: taker for ref, taker in taken if release_of(ref)}
    return [
        one.because(going_with(takers[one.match.key]))
        if one.match.key in takers and is_left_to_its_release(one)
        else one
        for one in decisions
    ]


def really_left(spec: CleanerSpec, acting: Sequence[Decision]) -> Iterator[tuple[Decision, tuple[Ref, ...]]]:
    """Yields each one that leaves something which another deletes, with what does stay behind."""
    if leaving := [one for one in acting if one.fallout.left]:
        roots = (one for one in acting if not spec.transforms and not is_release(one.match.meta.ref))
        gone = {*taken_along(spec, acting), *(one.match.key for one in roots)}
        for one in leaving:
            if (left := tuple(ref for ref in one.fallout.left if ref.key not in gone)) != one.fallout.left:
                yield one, left


def without_what_goes(spec: CleanerSpec, acting: Sequence[Decision]) -> dict[str, Decision]:
    """Returns, by key, those whose reason named too much. Only the words change, since the others may yet fail."""
    return {
        one.match.key: replace(one, reason=with_what_stays(one.reason, left)) for one, left in really_left(spec, acting)
    }

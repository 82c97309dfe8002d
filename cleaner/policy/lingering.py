"""Picks, from all that went with a run's entries, what may get stuck. The next run looks for those."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from heapq import nsmallest

from cleaner.api.catalog import CONTAINER_KINDS, CRD, NAMESPACE_KINDS, POD
from cleaner.api.cleaner import CleanerSpec
from cleaner.api.objects import Meta, Ref
from cleaner.api.report import MOST_FOLLOWED
from cleaner.policy.decision import Decision, Result


def with_lingering(spec: CleanerSpec, decisions: Sequence[Decision]) -> Iterator[Result]:
    """What is in a Namespace or of a CRD that is followed is left out, since that one says what it is waiting for."""
    removed = [one for one in decisions if one.reason.code in ("Deleted", "Unfinished") and one.fallout.taken]
    if not removed:
        return
    own = [one.match.meta.ref for one in decisions if one.reason.lingers]
    known = {ref.key for ref in own}
    found = {
        meta.ref.key: (meta.ref, one.match.key)
        for one in removed
        for meta in _likely_to_linger(spec, one)
        if meta.ref.key not in known and not meta.terminating
    }
    followed = [*own, *(ref for ref, _ in found.values())]
    homes = {ref.name for ref in followed if ref.group_kind in NAMESPACE_KINDS}
    chosen = defaultdict[str, list[Ref]](list)
    outside = (pair for pair in found.values() if pair[0].namespace not in homes)
    for ref, root in nsmallest(MOST_FOLLOWED, outside, key=lambda pair: _rank(pair[0])):
        chosen[root].append(ref)
    for one in removed:
        if refs := chosen.get(one.match.key):
            yield Result(replace(one, lingering=tuple(refs)), one.reason)


def _likely_to_linger(spec: CleanerSpec, decision: Decision) -> Iterator[Meta]:
    root, fallout, options = decision.match.meta.ref, decision.fallout, spec.delete_options
    if options and options.propagation_policy == "Foreground":
        yield from fallout.parts  # The delete itself gives each a finalizer.
    for meta in fallout.taken:
        kind = meta.ref.group_kind
        if root.group_kind == CRD.group_kind and kind[0] == root.name.partition(".")[2]:
            continue
        if meta.finalizers or kind in CONTAINER_KINDS or (kind == POD.group_kind and not meta.owners):
            yield meta


def _rank(ref: Ref) -> tuple[object, ...]:
    return ref.group_kind not in CONTAINER_KINDS, ref.group_kind == POD.group_kind, ref.place

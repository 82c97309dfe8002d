"""Holds all of a run's decisions. Later stages return Results, and only `Plan.after` applies them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Self

from cleaner.api.cleaner import Cleaner
from cleaner.api.report import Entry, Report, ReportSpec, summarise
from cleaner.api.text import counted
from cleaner.plan.cascade_guard import CascadeGuard
from cleaner.policy import recreations
from cleaner.policy.aftermath import with_owners
from cleaner.policy.backups import never_fits
from cleaner.policy.decision import Decision, Result
from cleaner.policy.disclosure import Disclosure
from cleaner.policy.kept_since import KeptBefore, set_kept_since
from cleaner.policy.key import CleanerKey
from cleaner.policy.limits import excess
from cleaner.policy.lingering import with_lingering
from cleaner.policy.reasons import Reason, not_acted_on
from cleaner.policy.together import held_by_each_other, kept_among, without_what_goes

STUCK_AFTER = timedelta(hours=1)


@dataclass(frozen=True)
class Plan:
    cleaner: Cleaner
    header: ReportSpec
    decisions: Sequence[Decision]
    guard: CascadeGuard  # Kept for objects that change during the run and are judged again.
    considered: int = 0  # How many objects the selectors looked at.
    excess: str | None = None  # How blastRadiusLimit is exceeded, if it is.
    carried: Sequence[Entry] = ()  # What an interrupted attempt at this run did to objects that no longer match.
    kept_before: KeptBefore = field(default_factory=dict)
    disclosure: Disclosure | None = None  # In the run of a NamespacedCleaner.

    @property
    def run_time(self) -> datetime:
        assert self.header.run_time is not None
        return self.header.run_time

    @cached_property
    def due(self) -> list[Decision]:
        return [decision for decision in self.decisions if decision.due]

    @cached_property
    def report(self) -> Report:
        entries = [decision.entry() for decision in self.decisions]
        set_kept_since(entries, self.kept_before, self.header.run_time)
        if self.disclosure:
            entries = list(map(self.disclosure.entry, entries, (one.reason.along for one in self.decisions)))
        if self.carried:
            entries = sorted([*entries, *self.carried], key=lambda entry: entry.resource.place)
        summary = summarise(entries, self._shown_header.terminating)
        spec = self._shown_header.model_copy(update={"resource_info": entries, "summary": summary})
        return CleanerKey.of(self.cleaner).report(spec)

    @cached_property
    def _shown_header(self) -> ReportSpec:
        return self.disclosure.header(self.header) if self.disclosure else self.header

    @property
    def warnings(self) -> list[str]:
        notes = []
        if (unchecked := self.guard.unchecked) and CleanerKey.of(self.cleaner).namespace:
            kinds = counted(len(unchecked), "kind")
            notes.append(f"{kinds} cannot be listed, so a kept object that would go with a match may be missed")
        elif unchecked:
            notes.append(f"Namespaces and CRDs are held, since these cannot be listed: {', '.join(unchecked)}")
        if self.excess and self.header.action == "Scan":
            notes.append(f"blastRadiusLimit would stop this run: {self.excess}")
        unbacked = (one.match for one in self.decisions if one.reason.code == "NoBackup")
        if large := [(match, why) for match in unbacked if (why := never_fits(self.cleaner.spec, match))]:
            more = f"; so are {len(large) - 1:,} more" * (len(large) > 1)
            notes.append(f"{large[0][0].meta.ref} is kept, since {large[0][1]}{more}")
        if unmarked := [one.match.meta.ref for one in self.decisions if self._loses_marker(one)]:
            which = f"{unmarked[0]}{f' and {len(unmarked) - 1:,} more' * (len(unmarked) > 1)}"
            notes.append(f"the Transform removes or shortens a keep marker on {which}, so a Delete may follow")
        if looping := [one.candidate for one in self.decisions if one.candidate.recreated and one.state != "Kept"]:
            notes.append(recreations.warning(looping))
        if stuck := [one for one in self._shown_header.terminating or () if self.run_time - one.since > STUCK_AFTER]:
            which = f"{stuck[0].resource}{f' and {len(stuck) - 1:,} more' * (len(stuck) > 1)}"
            notes.append(f"still terminating over an hour after being deleted: {which}; {stuck[0].reason}")
        return notes

    def _loses_marker(self, decision: Decision) -> bool:
        """Covers the objects that are not due yet, or are held back, whose reasons say only that."""
        before, after = decision.match.obj, decision.match.wanted
        changing = decision.state in ("Pending", "Eligible", "Transformed")
        return bool(before and after and changing and self.guard.keeping.markers.lost(before, after))

    def after(self, results: Iterable[Result]) -> Self:
        final = {result.decision.match.key: result.final for result in results}
        if not final:
            return self
        return replace(self, decisions=[final.get(decision.match.key, decision) for decision in self.decisions])

    def keeping_together(self) -> Self:
        """For a match that was kept after it was judged: holds whatever would take it."""
        self.guard.also_keep(kept := kept_among(self.decisions))
        return self.after(Result(one, one.reason) for one in held_by_each_other(self.due, kept) if not one.due)

    def as_it_ended(self) -> Self:
        """Once all have been acted on, adds what went with others, what may linger, and what does stay behind."""
        spec = self.cleaner.spec
        plan = self.after(with_owners(spec, self.decisions))
        plan = plan.after(with_lingering(spec, plan.decisions))
        removed = [one for one in plan.decisions if one.reason.code in ("Deleted", "Unfinished")]
        reworded = without_what_goes(spec, removed).values()
        return plan.after(Result(one, one.reason) for one in reworded if one.state == "Deleted")

    def held(self, reason: Reason) -> Self:
        """Returns the plan with every due object held back for `reason`."""
        return self.after(Result(decision, reason) for decision in self.due)

    def within_blast_radius(self, done: int = 0, gone: int = 0) -> Self:
        """An earlier attempt at this run acted on `done` objects, and `gone` of them can no longer be listed."""
        limit = self.cleaner.spec.blast_radius_limit
        # What could not be checked is due for all we know, so it must not make room for the rest.
        held = sum(decision.reason.code in ("ListFailed", "Entangled") for decision in self.decisions) if limit else 0
        if over := self.due and excess(limit, len(self.due) + held + done, self.considered + gone):
            return replace(self.held(not_acted_on("BlastRadius", f"blastRadiusLimit: {over}")), excess=over)
        return self

"""Judges objects against an index that is never older than they are."""

from collections.abc import Sequence

from cleaner.api.objects import Kind, Obj
from cleaner.api.resource_selector import ResourceSelector
from cleaner.api.text import plain
from cleaner.selection.rule import NO, Reading, Verdict
from cleaner.selection.unused.conventions import is_conventional
from cleaner.selection.unused.fields import FIELDS
from cleaner.selection.unused.index import place_of
from cleaner.selection.unused.indexing import MALFORMED, build_index
from cleaner.selection.unused.lookup import Lookup, Unreadable
from cleaner.selection.unused.meanings import JUDGED_BY_METADATA, MEANINGS, Case
from cleaner.selection.unused.paths import each

# A change to an object that seems unused hints at a new user, so the cluster is read again, but only so often.
MAX_PASSES = 4
GAPS_SHOWN = 3
_POD_HOLDERS = (
    ("", "Pod"),
    *(("apps", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")),
    *(("batch", kind) for kind in ("Job", "CronJob")),
)
_CHANGING = Verdict(False, error="unused: it changed after its users were looked for; the next run judges it again")


class Unused:
    def __init__(self, selector: ResourceSelector, reading: Reading) -> None:
        self._reading = reading

    def needs_body(self, kind: Kind) -> bool:
        return kind.kind not in JUDGED_BY_METADATA

    def judge(self, kind: Kind, objects: Sequence[Obj]) -> list[Verdict]:
        shared = self._reading.shared
        if "unused" not in shared:
            shared["unused"] = _Pass(self._reading, 1)
        last: _Pass = shared["unused"]
        verdicts = [last.verdict(kind, obj) for obj in objects]
        changed = [n for n, obj in enumerate(objects) if verdicts[n].matching and last.missed_change(kind, obj)]
        if changed and last.number < MAX_PASSES:
            again = shared["unused"] = _Pass(self._reading, last.number + 1)
            return [again.verdict(kind, obj) for obj in objects]
        for number in changed:
            verdicts[number] = _CHANGING
        return verdicts


class _Pass:
    """One reading of the cluster, which all the selectors of a run share."""

    def __init__(self, reading: Reading, number: int) -> None:
        self.number, self._warnings = number, reading.warnings
        selectors, catalog = (
            reading.cleaner.spec.resource_policy_set.resource_selectors,
            reading.operator_client.catalog(),
        )
        wanted = frozenset(selector.kind for selector in selectors if selector.unused)
        self._index, self._lookup = (
            build_index(reading.operator_client, catalog, wanted),
            Lookup(reading.operator_client, catalog),
        )
        self._gaps = {kind: _in_short(gaps) for kind, gaps in sorted(self._index.gaps.items()) if gaps}
        for kind, gap in self._gaps.items():
            self._warn(f"no {kind} is called unused, since what may use one cannot be read: {gap}")
        used_by_pods = any(wanted.intersection(field.targets) for field in FIELDS["Pod"])
        if (
            used_by_pods
            and not reading.operator_client.live
            and not any(self._lookup.any_of(*kind) for kind in _POD_HOLDERS)
        ):
            self._warn("unused: the manifests have no Pods or workloads, so whatever those use will seem unused")

    def missed_change(self, kind: Kind, obj: Obj) -> bool:
        _, version = self._index.census.versions[place_of(kind, obj)]
        return bool(version != obj["metadata"].get("resourceVersion"))

    def verdict(self, kind: Kind, obj: Obj) -> Verdict:
        case = Case(obj, place_of(kind, obj), self._index, self._lookup)
        try:
            checked = self._why_unused(case)
        except Unreadable as error:
            self._warn(f"not every {kind.kind} could be judged for unused: {error}")
            return _doubt(str(error))
        except MALFORMED:
            return _doubt("it has a field of the wrong type")
        if checked is None:
            return NO
        if gap := self._gaps.get(kind.kind):
            return _doubt(gap)
        counted = self._index.census.versions.get(case.place)
        if counted is None or counted[0] != obj["metadata"].get("uid"):
            return NO  # It is newer than the index, and so may its users be.
        return Verdict(True, f"unused: {checked}")

    def _why_unused(self, case: Case) -> str | None:
        obj, place = case.obj, case.place
        if self._index.refers_to(place, obj["metadata"].get("labels") or {}) or is_conventional(place, obj):
            return None
        checked = MEANINGS[place.kind](case)
        owners = each(obj, "metadata.ownerReferences") if checked else []
        return None if any(self._lookup.owner_lives(place.namespace, owner) for owner in owners) else checked

    def _warn(self, warning: str) -> None:
        if plain(warning) not in self._warnings:
            self._warnings.append(plain(warning))


def _doubt(why: str) -> Verdict:
    return Verdict(False, error=plain(f"cannot tell whether it is unused: {why}"))


def _in_short(gaps: list[str]) -> str:
    gaps = list(dict.fromkeys(gaps))
    more = [f"and {len(gaps) - GAPS_SHOWN} more"] if len(gaps) > GAPS_SHOWN else []
    return "; ".join([*(plain(gap, 280) for gap in gaps[:GAPS_SHOWN]), *more])

"""Implements the rule: judges each object against an index of its users that is never older than the object."""

from collections.abc import Sequence

from cleaner.api.namespaced_cleaner import confined_to
from cleaner.api.objects import TOO_DEEP, Kind, Obj, meta_of
from cleaner.api.resource_selector import ResourceSelector
from cleaner.api.text import plain
from cleaner.api.times import server_time
from cleaner.kube.shared_reads import borrowed_since, unshared
from cleaner.policy.markers import Markers, lifts_doubt
from cleaner.selection.account_rights import for_users
from cleaner.selection.rule import NO, Reading, Verdict
from cleaner.selection.unused import config_words, custom, ubiquity
from cleaner.selection.unused.conventions import is_conventional
from cleaner.selection.unused.doubts import HOW_TO_LIFT, Doubts
from cleaner.selection.unused.fields import FIELDS
from cleaner.selection.unused.indexing import MALFORMED, build_index
from cleaner.selection.unused.kinds import CONFIG_MAP, NAMESPACE, POD_SELECTING, Place, place_of
from cleaner.selection.unused.lookup import Lister, Lookup, Unreadable
from cleaner.selection.unused.meanings import JUDGED_BY_METADATA, MEANINGS, Case
from cleaner.selection.unused.paths import each

# An object that seems unused but has just changed may have a new user, so the cluster is read again, up to this often.
MAX_PASSES = 4
GAPS_SHOWN = 3
_POD_HOLDERS = (
    ("", "Pod"),
    *(("apps", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")),
    *(("batch", kind) for kind in ("Job", "CronJob")),
)
_USED_BY_PODS = {*POD_SELECTING, *(target for field in FIELDS["Pod"] if field.path for target in field.targets)}
_CHANGING = Verdict(False, error="unused: it changed after its users were looked for; the next run judges it again")


class Unused:
    def __init__(self, selector: ResourceSelector, reading: Reading) -> None:
        self._reading = reading

    def needs_body(self, kind: Kind) -> bool:
        return kind.kind not in JUDGED_BY_METADATA

    def judge(self, kind: Kind, objects: Sequence[Obj]) -> list[Verdict]:
        shared = self._reading.users
        if "unused" not in shared:
            shared["unused"] = _Pass(self._reading, 1)
        last: _Pass = shared["unused"]
        verdicts = [last.verdict(kind, obj) for obj in objects]
        # An object in doubt is kept anyway, and a busy controller may keep rewriting it.
        sure = (n for n, verdict in enumerate(verdicts) if verdict.matching and not verdict.doubt)
        changed = [n for n in sure if last.missed_change(kind, objects[n])]
        if changed and last.number < MAX_PASSES:
            again = shared["unused"] = _Pass(self._reading, last.number + 1)
            return [again.verdict(kind, obj) for obj in objects]
        for number in changed:
            verdicts[number] = _CHANGING
        return verdicts


class _Pass:
    """One reading of the cluster, which all the selectors of a run share."""

    def __init__(self, reading: Reading, number: int) -> None:
        self.number, self._warnings, self._namespace = number, reading.warnings, reading.namespace
        spec, source = reading.cleaner.spec, reading.operator_client
        self._confined = bool(confined_to(spec))
        self._source = source = source if number == 1 else unshared(source)
        selected = frozenset(one.kind for one in spec.resource_policy_set.resource_selectors if one.unused)
        self._lookup = Lookup(Lister(for_users(reading, source), reading.namespace), source.catalog())
        self._index = build_index(self._lookup.lister, self._lookup.catalog, selected)
        self._doubts, self._ubiquity = (
            Doubts(self._index, self._lookup),
            ubiquity.Ubiquity(self._index.census, self._lookup),
        )
        self._markers = Markers(spec.keep_annotations, reading.now)
        config_words.resolve(self._index, self._is_waste)
        self._gaps = {kind: gaps for kind in sorted(selected) if (gaps := self._index.gaps.get(kind))}
        self._unjudged = {kind: self._cannot_tell(gaps) for kind, gaps in self._gaps.items()}
        for kind, gaps in self._gaps.items():
            if self._unjudged[kind].error:
                self._warn(f"no {kind} is called unused, since what may use one cannot be read: {_in_short(gaps)}")
        if selected & _USED_BY_PODS and not source.live and not any(self._lookup.any_of(*k) for k in _POD_HOLDERS):
            self._warn("unused: the manifests have no Pods or workloads, so whatever those use will seem unused")

    def missed_change(self, kind: Kind, obj: Obj) -> bool:
        _, version = self._index.census.versions[place_of(kind, obj)]
        if version != obj["metadata"].get("resourceVersion"):
            return True
        # Another run may have listed the users before this object existed.
        since, created = borrowed_since(self._source), server_time(obj["metadata"].get("creationTimestamp"))
        return bool(since and created and created >= since)

    def verdict(self, kind: Kind, obj: Obj) -> Verdict:
        place = place_of(kind, obj)
        if self._confined and (unjudged := self._unjudged.get(kind.kind)) and unjudged.error:
            return unjudged  # For every object alike, so that the Report tells nothing of what was read.
        try:
            checked = self._why_unused(place, obj)
            if checked is None:
                return NO
            if kind.kind in self._unjudged:
                return self._unjudged[kind.kind]
            if deep := self._hidden_user(place):
                user = "an object" if self._confined and deep.namespace != place.namespace else deep
                return self._cannot_tell([Unreadable(f"{user} {TOO_DEEP}, and may use it")])
            doubt = self._doubt(place, obj)
        except Unreadable as error:
            verdict = self._cannot_tell([error])
            if verdict.error:
                self._warn(f"not every {kind.kind} could be judged for unused: {error}")
            return verdict
        except MALFORMED:
            return self._cannot_tell([Unreadable("it has a field of the wrong type")])
        counted = self._index.census.versions.get(place)
        if counted is None or counted[0] != obj["metadata"].get("uid"):
            return NO  # It was created after the index was begun, so the index may lack its users too.
        return Verdict(True, f"unused: {checked}", doubt=doubt and f"{plain(doubt, 800)}; {HOW_TO_LIFT}")

    def _why_unused(self, place: Place, obj: Obj) -> str | None:
        if self._index.refers_to(place, obj["metadata"].get("labels") or {}) or is_conventional(place, obj):
            return None
        if place.kind == NAMESPACE and not all(
            map(self._is_only_the_platforms, self._index.occupants.get(place.name, ()))
        ):
            return None
        checked = MEANINGS[place.kind](Case(obj, place, self._index, self._lookup))
        owners = each(obj, "metadata.ownerReferences") if checked else []
        if not checked or any(self._lookup.owner_lives(place.namespace, owner) for owner in owners):
            return None
        return (
            None if ubiquity.is_candidate(self._index.census, place, obj) and self._ubiquity.covers(place) else checked
        )

    def _hidden_user(self, place: Place) -> Place | None:
        deep = self._index.too_deep
        return (deep.get(place.namespace) or deep.get("")) if place.kind in custom.TARGETS else None

    def _is_only_the_platforms(self, place: Place) -> bool:
        return place not in self._index.named_from_outside and self._ubiquity.covers(place)

    def _doubt(self, place: Place, obj: Obj) -> str | None:
        if lifts_doubt(*(obj["metadata"].get(key) or {} for key in ("annotations", "labels"))):
            return None
        return self._doubts.about(place, obj)

    def _is_waste(self, place: Place, obj: Obj) -> bool:
        """Whether a ConfigMap is so surely waste that the names in its data keep nothing."""
        try:
            if self._index.gaps.get(CONFIG_MAP) or self._hidden_user(place) or not self._why_unused(place, obj):
                return False
            return not self._doubt(place, obj) and not any(self._markers.on(meta_of(obj)))
        except (Unreadable, *MALFORMED):
            return False

    def _cannot_tell(self, gaps: list[Unreadable]) -> Verdict:
        """A user who scans one namespace is expected to lack rights elsewhere, so that gives doubt and not an error."""
        if self._namespace and all(gap.forbidden for gap in gaps):
            kinds = list(dict.fromkeys(gap.forbidden for gap in gaps))
            more = f" or {len(kinds) - GAPS_SHOWN} more kinds" if len(kinds) > GAPS_SHOWN else ""
            return Verdict(
                True,
                "unused: nothing that you may list uses it",
                doubt=f"something that you may not list may use it ({', '.join(kinds[:GAPS_SHOWN])}{more}); "
                "a scan with the right to list across the cluster can tell",
            )
        return Verdict(False, error=plain(f"cannot tell whether it is unused: {_in_short(gaps)}"))

    def _warn(self, warning: str) -> None:
        if plain(warning) not in self._warnings:
            self._warnings.append(plain(warning))


def _in_short(gaps: list[Unreadable]) -> str:
    reasons = list(dict.fromkeys(map(str, gaps)))
    more = [f"and {len(reasons) - GAPS_SHOWN} more"] if len(reasons) > GAPS_SHOWN else []
    return "; ".join([*(plain(reason, 280) for reason in reasons[:GAPS_SHOWN]), *more])

"""Says whether a Cleaner matches one object, and if not, which filter excluded it. It uses the run's own Matchers."""

from collections.abc import Iterable, Sequence

from cleaner.api.cleaner import CleanerSpec
from cleaner.api.objects import GroupKind, Kind, Obj, Ref, ref_of
from cleaner.api.resource_selector import ResourceSelector
from cleaner.api.selectors import name_is
from cleaner.policy.match import Match, union
from cleaner.progress import quietly
from cleaner.selection.matcher import Matcher
from cleaner.selection.rule import Reading
from cleaner.selection.scope import selects
from cleaner.selection.select import read_selection

ASKED_ONE_BY_ONE = 30


def match_or_why_not(reading: Reading, kind: Kind, obj: Obj) -> Match | str:
    policy = reading.cleaner.spec.resource_policy_set
    matches, refusals, newest = [], [], None
    for index, selector in enumerate(policy.resource_selectors):
        if _selects(selector, kind.group_kind):
            found = _ask(Matcher(selector, reading, keep_objects=True), kind, obj)
            if isinstance(found, str):
                refusals.append(f"resourceSelectors[{index}].{found}" if len(policy.resource_selectors) > 1 else found)
            else:
                matches.append(found)
                newest = newest or selector.keep_newest
    if not matches:
        return "; ".join(refusals)
    key = matches[0].key
    if not (newest or policy.aggregated_selection):
        return union(matches)[key]
    # These two compare it with other objects, so the whole selection is needed.
    if found_in_all := [match for match in read_selection(reading, quietly, whole=True).matches if match.key == key]:
        return found_in_all[0]
    causes = [f"keepNewest: it is among the newest {newest.count}"] if newest else []
    causes += ["aggregatedSelection: the script leaves it out"] if policy.aggregated_selection else []
    return ", or ".join(causes)


def selected_among(spec: CleanerSpec, refs: Iterable[Ref]) -> list[Ref]:
    """Those whose kind the Cleaner selects, each once."""
    selectors = spec.resource_policy_set.resource_selectors
    chosen = (ref for ref in refs if any(_selects(selector, ref.group_kind) for selector in selectors))
    return list({ref.place: ref for ref in chosen}.values())


def matches_among(reading: Reading, refs: Sequence[Ref]) -> list[Match]:
    policy, source = reading.cleaner.spec.resource_policy_set, reading.source
    compares = policy.aggregated_selection or any(selector.keep_newest for selector in policy.resource_selectors)
    if compares or len(refs) > ASKED_ONE_BY_ONE:
        places = {ref.place for ref in refs}
        return [one for one in read_selection(reading, quietly, whole=True).matches if one.meta.ref.place in places]
    matches = list[Match]()
    for selector in policy.resource_selectors:
        if asked := [ref for ref in refs if _selects(selector, ref.group_kind)]:
            matcher = Matcher(selector, reading, keep_objects=True)
            served = {kind.group_kind: kind for kind in matcher.kinds}
            for ref in asked:
                if (kind := served.get(ref.group_kind)) and (
                    selector.namespace_selector or selector.namespace in (None, ref.namespace or ref.name)
                ):
                    pages = source.pages(kind, ref.namespace, fields=(*matcher.fields, name_is(ref.name)))
                    seen = matcher.considered(kind, [obj for page in pages for obj in page])
                    matches += (match for match, _ in matcher.matches(kind, seen))
    return list(union(matches).values())


def _selects(selector: ResourceSelector, kind: GroupKind) -> bool:
    return selects(selector.kind, selector.group if "group" in selector.model_fields_set else None, kind)


def _ask(matcher: Matcher, kind: Kind, obj: Obj) -> Match | str:
    if why_not := matcher.ruled_out(kind, obj):  # This needs no right to list the kind.
        return why_not
    served = next((served for served in matcher.kinds if served.group_kind == kind.group_kind), None)
    if served is None:
        return f'kind: "*" does not take in {kind} here'
    seen = matcher.read(served, ref_of(obj))
    if not seen:
        fields = matcher.selector.field_selector
        return f"fieldSelector: it does not match {fields}" if fields else "it has just gone"
    misses: list[str] = []
    for match, _ in matcher.matches(served, matcher.considered(served, seen), misses):
        return match
    return misses[0] if misses else "it has just changed"

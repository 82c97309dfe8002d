"""Says whether a Cleaner matches one object, and if not, which filter excluded it. It uses the run's own Matchers."""

from cleaner.api.catalog import NAMESPACE_KINDS
from cleaner.api.objects import Kind, Obj, ref_of
from cleaner.policy.match import Match, union
from cleaner.progress import quietly
from cleaner.selection.matcher import Matcher
from cleaner.selection.rule import Reading
from cleaner.selection.scope import selects
from cleaner.selection.select import read_selection


def match_or_why_not(reading: Reading, kind: Kind, obj: Obj) -> Match | str:
    policy = reading.cleaner.spec.resource_policy_set
    matches, refusals, newest = [], [], None
    for index, selector in enumerate(policy.resource_selectors):
        if selects(selector.kind, selector.group if "group" in selector.model_fields_set else None, kind.group_kind):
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


def in_doubt_inside(reading: Reading, kind: Kind) -> list[Match]:
    """Returns the Cleaner's matches that may be in use, since they keep their Namespace from being deleted."""
    selectors = reading.cleaner.spec.resource_policy_set.resource_selectors
    if kind.group_kind not in NAMESPACE_KINDS or not any(one.unused and one.kind != kind.kind for one in selectors):
        return []
    matches = read_selection(reading, quietly, whole=True).matches
    return [match for match in matches if match.doubt and match.meta.ref.namespace]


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

"""Whether a Cleaner matches one object, and if not, which filter ruled it out."""

from fnmatch import fnmatchcase

from cleaner.api.objects import GroupKind, Kind, Obj, meta_of
from cleaner.api.resource_selector import ResourceSelector
from cleaner.api.selectors import name_is
from cleaner.api.text import plain
from cleaner.installed import Listed
from cleaner.policy.match import Match
from cleaner.progress import quietly
from cleaner.selection.matcher import Matcher
from cleaner.selection.rule import Reading
from cleaner.selection.scope import Namespaces
from cleaner.selection.select import Selection

_RULE_SAYS_NO = {
    "expired": "it has no TTL that has run out",
    "unused": "it is in use",
    "evaluate": "the script does not match it",
}


def selects_kind(listed: Listed, kind: GroupKind) -> bool:
    """Read from the manifest, so that it works for an invalid Cleaner too. In doubt, yes."""
    try:
        return any(
            _selects(selector["kind"], selector.get("group"), kind)
            for selector in listed.manifest["spec"]["resourcePolicySet"]["resourceSelectors"]
        )
    except (LookupError, TypeError, AttributeError):
        return True


def _selects(word: str, group: str | None, kind: GroupKind) -> bool:
    return group in (None, kind[0]) if word == "*" else (group or "", word) == kind


def match_or_why_not(reading: Reading, kind: Kind, obj: Obj) -> Match | str:
    policy = reading.cleaner.spec.resource_policy_set
    matches, refusals, newest = [], [], None
    for index, selector in enumerate(policy.resource_selectors):
        if _selects(selector.kind, selector.group if "group" in selector.model_fields_set else None, kind.group_kind):
            found = _plain_filters(selector, reading, kind, obj) or _rules(selector, reading, kind, obj)
            if isinstance(found, str):
                refusals.append(f"resourceSelectors[{index}].{found}" if len(policy.resource_selectors) > 1 else found)
            else:
                matches.append(found)
                newest = newest or selector.keep_newest
    if not matches:
        return "; ".join(refusals)
    if not (newest or policy.aggregated_selection):
        return min(matches, key=lambda match: (bool(match.error), not match.namespace_named))
    # These two weigh it against other objects, so only the whole selection can tell.
    if match := next((match for match in Selection(reading, quietly).matches if match.key == matches[0].key), None):
        return match
    causes = [f"keepNewest: it is among the newest {newest.count}"] if newest else []
    causes += ["aggregatedSelection: the script leaves it out"] if policy.aggregated_selection else []
    return ", or ".join(causes)


def _plain_filters(selector: ResourceSelector, reading: Reading, kind: Kind, obj: Obj) -> str | None:
    meta = meta_of(obj)
    if not Namespaces(selector, reading).admit(kind, obj):
        namespace = meta.ref.namespace or meta.ref.name
        for pattern in selector.exclude_namespaces:
            if fnmatchcase(namespace, pattern):
                return f"excludeNamespaces: {pattern} leaves out {namespace}"
        if not selector.namespace_selector:
            return f"namespace: it looks only at {selector.namespace}, not at {namespace}"
        return f"namespaceSelector: Namespace {namespace} does not match {selector.namespace_selector}"
    for index, requirement in enumerate(selector.labels):
        if not requirement.holds(value := meta.labels.get(requirement.key)):
            field = "labelFilters" if index < len(selector.label_filters) else "labelSelector"
            has = f"no label {requirement.key}" if value is None else f"{requirement.key}={value}"
            return f"{field}: it needs {requirement}, and has {has}"
    return "excludeDeleted: it is already being deleted" if selector.exclude_deleted and meta.terminating else None


def _rules(selector: ResourceSelector, reading: Reading, kind: Kind, obj: Obj) -> Match | str:
    matcher, ref = Matcher(selector, reading, keep_objects=True), meta_of(obj).ref
    served = next((served for served in matcher.kinds if served.group_kind == kind.group_kind), None)
    if served is None:
        return f'kind: "*" does not take in {kind} here'
    # Read as a run reads it: at the selector's version, with the Cleaner's rights, and the server judging fields.
    fields = (*matcher.fields, name_is(ref.name))
    seen = [found for page in reading.source.pages(served, ref.namespace, fields=fields) for found in page]
    if not seen:
        return f"fieldSelector: it does not match {selector.field_selector}" if matcher.fields else "it has just gone"
    for match, _ in matcher.matches(served, seen):
        return match
    for name, rule in matcher.rules.items():
        if not (verdict := rule.judge(served, seen)[0]).matching:
            words = _RULE_SAYS_NO.get(name) or f"{plain(' '.join((selector.where or '').split()), 200)} is not true"
            return f"{name}: {words}" + (f" ({plain(verdict.message)})" if verdict.message else "")
    return "it has just changed"

"""Converts kube-janitor's rules into Cleaners: one for each rule, and one for its TTL annotations.

In kube-janitor the first rule that matches wins, so each `where` first excludes what the earlier rules match. If an
earlier rule cannot be converted, the objects that it might match get the longer of the two TTLs.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cleaner.api.catalog import CLAIM, NAMESPACE, built_in
from cleaner.api.errors import InvalidCleaner
from cleaner.api.names import API_VERSION
from cleaner.api.objects import Kind, Obj
from cleaner.kube_janitor import terms
from cleaner.kube_janitor.kinds import ANY_KIND, SKIPPED, Kinds, is_visited
from cleaner.kube_janitor.rules import FOREVER, Rule
from cleaner.selection.expression import ExpressionError
from cleaner.selection.expression_check import mistakes
from cleaner.validation import load_cleaner

SCHEDULE = "*/10 * * * *"
_NO_OVERRIDE = '!(metadata.annotations."janitor/ttl")'
# `expired` alone would also follow other tools' markers, and spellings that kube-janitor ignores.
_ANNOTATED = (
    """regex_match('^[0-9]+[smhdw]$', metadata.annotations."janitor/ttl" || '')\n"""
    """|| regex_match('^[-0-9]+(T[0-9]+:[0-9]+(:[0-9]+Z)?)?$', metadata.annotations."janitor/expires" || '')"""
)
_NOT_SKIPPED = terms.negated(terms.kind_among(SKIPPED.values()))

Target = Kind | None  # None is every namespaced kind.


@dataclass
class Imported:
    title: str
    manifest: Obj | None = None
    notes: list[str] = field(default_factory=list)  # What was not carried over, or differs.
    summary: str | None = None


def flags_note(deployment_time: str | None) -> str:
    note = (
        "kube-janitor's flags are not in its rules, so its defaults are assumed: all but kube-system, events and "
        "controllerrevisions. If yours has --include-* or --exclude-*, narrow the selectors"
    )
    return note if deployment_time else f"{note}. If it has --deployment-time-annotation, import again with that flag"


def convert(rules: Sequence[Rule], kinds: Kinds, deployment_time: str | None = None) -> Iterator[Imported]:
    """`deployment_time` is the value of kube-janitor's --deployment-time-annotation."""
    names = {"kube-janitor-annotations"}
    for index, rule in enumerate(rules):
        stem = name = f"kube-janitor-{rule.id}"[:240].rstrip("-")
        number = 1
        while name in names:
            name = f"{stem}-{(number := number + 1)}"
        names.add(name)
        yield _Conversion(rule, rules[:index], kinds, deployment_time).result(name)
    selectors = [_selector(None, [_NOT_SKIPPED, _ANNOTATED]), _selector(NAMESPACE, [_ANNOTATED])]
    for selector in selectors:
        selector |= {"expired": True} | ({"ttlFrom": [deployment_time]} if deployment_time else {})
    manifest = _manifest("kube-janitor-annotations", selectors, {})
    yield Imported("annotations janitor/ttl and janitor/expires", manifest)


class _Conversion:
    def __init__(self, rule: Rule, earlier: Sequence[Rule], kinds: Kinds, deployment_time: str | None) -> None:
        self._rule, self._earlier, self._kinds, self._deployment_time = rule, earlier, kinds, deployment_time
        self._notes = [
            f"its field {name} means nothing to kube-janitor, and is passed over" for name in rule.other_fields
        ]

    def result(self, name: str) -> Imported:
        rule, manifest = self._rule, None
        if rule.lifetime == FOREVER:
            summary = "it never deletes, so it needs no Cleaner; the later ones leave out what it matches"
            return Imported(f"rule {rule.id}", None, self._notes, summary)
        if refused := mistakes(rule.expression):
            self._notes.append(f"not carried over, since its expression is refused: {refused[0]}")
        else:
            try:
                manifest = self._cleaner(name)
            except (InvalidCleaner, ExpressionError) as error:
                self._notes.append(f"not carried over, since together with the earlier rules it is too large: {error}")
        return Imported(f"rule {rule.id}", manifest, list(dict.fromkeys(self._notes)))

    def _cleaner(self, name: str) -> Obj | None:
        selectors = []
        for target in self._targets():
            tests = [_NOT_SKIPPED] * (target is None) + [_NO_OVERRIDE]
            tests += [terms.negated(taken) for rule in self._earlier for taken in self._taken_by(rule, target)]
            tests.append(self._test(self._rule, target))
            if self._deployment_time:
                tests.append(terms.negated(terms.deployed_within(self._rule.ttl, self._deployment_time)))
            if terms.FALSE in tests:
                self._notes.append(f"{_plural(target)} are left out, since none can reach this rule and match it")
            else:
                selectors.append(_selector(target, tests))
        if not selectors:
            self._notes.append("not carried over, since it is left with nothing to select")
            return None
        manifest = _manifest(name, selectors, {"resourceDeleteConditions": {"objectAge": self._rule.ttl}})
        load_cleaner(manifest)
        return manifest

    def _targets(self) -> Iterator[Target]:
        if "*" in self._rule.resources:
            yield from (None, NAMESPACE)
            return
        for plural in self._rule.resources:
            found = self._kinds.named(plural)
            yield from filter(is_visited, found)
            if not any(map(is_visited, found)):
                self._notes.append(f"{plural} is left out, since {self._why_not(plural, found)}")

    def _why_not(self, plural: str, found: list[Kind]) -> str:
        if found:
            return f"kube-janitor skips {plural if plural in SKIPPED else 'cluster-scoped kinds'} by default"
        if not _may_be_plural(plural):
            return "kube-janitor takes only lower-case plural names, such as deployments, and so matches nothing by it"
        if self._kinds.source:
            return "the cluster serves no such resource; see kubectl api-resources"
        return "it is no built-in resource; import again with --kubeconfig or --context for a cluster that serves it"

    def _test(self, rule: Rule, target: Target) -> str:
        expression = rule.expression
        self._note_type_tests(rule, target)
        if misfits := mistakes(expression, self._kinds.schema(target) if target else ANY_KIND):
            expression = terms.unchecked(expression)
            if rule is self._rule:
                self._notes.append(
                    f"check what it selects of {_plural(target)}, where its expression does not fit ({misfits[0]}). "
                    "As in kube-janitor, a missing field is null, so a negated test of it is true of every object"
                )
        return terms.as_test(expression)

    def _note_type_tests(self, rule: Rule, target: Target) -> None:
        """kube-janitor evaluates the items of a list, where only custom resources have a kind and an apiVersion."""
        if (target is None or built_in().get(*target.group_kind)) and (read := terms.type_fields_read(rule.expression)):
            subject = "it" if rule is self._rule else f"the earlier rule {rule.id}"
            self._notes.append(
                f"{subject} tests {' and '.join(read)}, which kube-janitor sees as null on built-in kinds: there == "
                "never matched by this test, and != always did. Here the test works, so this Cleaner may select "
                "objects that kube-janitor left alone; check its Report before you let it delete"
            )

    def _taken_by(self, earlier: Rule, target: Target) -> Iterator[str]:
        """Yields tests that are true of every object that the earlier rule matches, which this rule must skip."""
        longer = earlier.lifetime > self._rule.lifetime
        scopes = []
        if "*" in earlier.resources or (target and target.plural in earlier.resources):
            scopes.append(terms.TRUE)
        elif target is None:
            named = {plural: self._kinds.named(plural) for plural in earlier.resources}
            if known := [kind.kind for found in named.values() for kind in found if kind.namespaced]:
                scopes.append(terms.kind_among(known))
            if longer and (unknown := [name for name, found in named.items() if not found and _may_be_plural(name)]):
                scopes.append(terms.is_custom())
                self._notes.append(
                    f"the kind of {unknown[0]} is not known, so it leaves out all custom resources "
                    f"that the earlier rule {earlier.id} could match"
                )
        if not scopes:
            return
        if not mistakes(earlier.expression):
            test = self._test(earlier, target)
            if longer and target in (None, *self._kinds.named(CLAIM.plural)) and terms.reads_context(test):
                self._notes.append(
                    f"more PVCs count as in use here, such as a DaemonSet's, so some that the earlier rule "
                    f"{earlier.id} took may reach this one; check the PVCs in its Report"
                )
        elif longer:
            test = terms.TRUE if earlier.lifetime == FOREVER else terms.younger_than(earlier.ttl, self._deployment_time)
            self._notes.append(
                f"the expression of the earlier rule {earlier.id} is refused ({mistakes(earlier.expression)[0]}), "
                f"so all that it could match gets its longer TTL, {earlier.ttl}"
            )
        else:
            return
        yield from (terms.all_of([scope, test]) for scope in scopes)


def _may_be_plural(word: str) -> bool:
    return re.fullmatch(r"[a-z][-a-z0-9]*", word) is not None


def _plural(target: Target) -> str:
    return target.plural if target else "namespaced objects"


def _selector(target: Target, tests: list[str]) -> Obj:
    group = {"group": target.group} if target and target.group else {}
    kind = target.kind if target else "*"
    return group | {"kind": kind, "excludeNamespaces": ["kube-system"], "where": terms.all_of(tests, "\n&& ")}


def _manifest(name: str, selectors: list[Obj], conditions: Obj) -> Obj:
    spec = {"schedule": SCHEDULE, "action": "Scan", "resourcePolicySet": {"resourceSelectors": selectors}} | conditions
    spec["deleteOptions"] = {"propagationPolicy": "Background"}
    # kube-janitor deletes a Namespace together with the PVCs in it.
    chosen = {selector["kind"] for selector in selectors if "group" not in selector}
    if NAMESPACE.kind in chosen:
        spec["allowProtectedKinds"] = [NAMESPACE.kind, CLAIM.kind]
    elif chosen & {CLAIM.kind, "*"}:
        spec["allowProtectedKinds"] = [CLAIM.kind]
    return {"apiVersion": API_VERSION, "kind": "Cleaner", "metadata": {"name": name}, "spec": spec}

"""The rule `where`, which matches the objects that a JMESPath expression is true of."""

from collections.abc import Sequence
from datetime import datetime

from cleaner.api.catalog import CLAIM
from cleaner.api.objects import Kind, Obj
from cleaner.api.resource_selector import ResourceSelector
from cleaner.api.text import plain
from cleaner.kube.manifests import in_default
from cleaner.selection.claim_context import claim_context
from cleaner.selection.expression import Expression, ExpressionError, TooCostly
from cleaner.selection.expression_check import CONTEXT, METADATA_FIELDS, root_fields, walk
from cleaner.selection.rule import NO, Reading, Verdict
from cleaner.selection.runaways import Runaways, home_of


class Where:
    def __init__(self, selector: ResourceSelector, reading: Reading) -> None:
        text = selector.where or ""
        self._expression = Expression(text, reading.now)
        self._fields = root_fields(self._expression.tree) - {CONTEXT}
        self._reads_context = any(node.get("value") == CONTEXT for node in walk(self._expression.tree))
        self._reading, self._by_namespace = reading, selector.names_namespaces
        self._live, self._runaways = reading.source.live, Runaways("where")
        self._yes = Verdict(True, plain(" ".join(text.split()), 100))

    def needs_body(self, kind: Kind) -> bool:
        return not self._fields <= METADATA_FIELDS

    def judge(self, kind: Kind, objects: Sequence[Obj]) -> list[Verdict]:
        return [self.judge_at(kind, obj, self._reading.now) for obj in objects]

    def judge_at(self, kind: Kind, obj: Obj, at: datetime) -> Verdict:
        if not self._live:
            obj = in_default(kind, obj)
        self._reading.deadline.check()
        if self._runaways.given_up and (why := self._runaways.given_up.get(home_of(obj))):
            return Verdict(False, error=why)
        if self._reads_context:
            obj = obj | {CONTEXT: self._context(kind, obj)}
        clock = self._expression.clock
        clock.now = at
        try:
            verdict = self._yes if self._expression(obj) else NO
        except ExpressionError as error:
            verdict = Verdict(False, error=f"where: {error}")
            if isinstance(error, TooCostly):
                self._runaways.note(obj, f"where: {error}")
        return verdict._replace(changes=clock.changes) if clock.changes else verdict

    @property
    def foreseeable(self) -> bool:
        return self._expression.clock.foreseeable

    def _context(self, kind: Kind, obj: Obj) -> Obj:
        if kind.group_kind != CLAIM.group_kind:
            return {}
        return claim_context(obj, self._reading, by_namespace=self._by_namespace)

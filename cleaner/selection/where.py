"""The rule `where`, which matches the objects that a JMESPath expression is true of."""

from collections.abc import Sequence

from cleaner.api.catalog import CLAIM
from cleaner.api.objects import Kind, Obj
from cleaner.api.resource_selector import ResourceSelector
from cleaner.api.text import plain
from cleaner.kube.manifests import in_default
from cleaner.selection.claim_context import claim_context
from cleaner.selection.expression import Expression, ExpressionError
from cleaner.selection.expression_check import CONTEXT, METADATA_FIELDS, root_fields, walk
from cleaner.selection.rule import NO, Reading, Verdict


class Where:
    def __init__(self, selector: ResourceSelector, reading: Reading) -> None:
        text = selector.where or ""
        self._expression = Expression(text, reading.now)
        self._fields = root_fields(self._expression.tree) - {CONTEXT}
        self._reads_context = any(node.get("value") == CONTEXT for node in walk(self._expression.tree))
        self._reading, self._by_namespace = reading, selector.names_namespaces
        self._yes = Verdict(True, plain(" ".join(text.split()), 100))

    def needs_body(self, kind: Kind) -> bool:
        return not self._fields <= METADATA_FIELDS

    def judge(self, kind: Kind, objects: Sequence[Obj]) -> list[Verdict]:
        if not self._reading.source.live:
            objects = [in_default(kind, obj) for obj in objects]
        if self._reads_context:
            objects = [obj | {CONTEXT: self._context(kind, obj)} for obj in objects]
        return [self._verdict(obj) for obj in objects]

    def _context(self, kind: Kind, obj: Obj) -> Obj:
        if kind.group_kind != CLAIM.group_kind:
            return {}
        return claim_context(obj, self._reading, by_namespace=self._by_namespace)

    def _verdict(self, obj: Obj) -> Verdict:
        try:
            return self._yes if self._expression(obj) else NO
        except ExpressionError as error:
            return Verdict(False, error=f"where: {error}")

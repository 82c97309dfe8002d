"""The rule `evaluate`, which matches the objects that a Lua script accepts."""

from collections.abc import Sequence

from cleaner.api.catalog import POD
from cleaner.api.objects import Kind, Obj
from cleaner.api.resource_selector import ResourceSelector
from cleaner.kube.manifests import in_default
from cleaner.selection.lua.events import Events
from cleaner.selection.lua.logs import Logs
from cleaner.selection.lua.script import CallResult, Script
from cleaner.selection.rule import Reading, Verdict

PODS_AT_ONCE = 32  # Their logs are in memory together.


class Evaluate:
    def __init__(self, selector: ResourceSelector, reading: Reading) -> None:
        metrics = {}
        if selector.metric_source and selector.metric_queries:
            from cleaner.selection.lua.metrics import read_metrics

            metrics = read_metrics(selector.metric_source, selector.metric_queries, reading)
        self._script = Script("evaluate", selector.evaluate or "", reading, metrics)
        self._events = Events.of(reading) if selector.include_events else None
        self._logs = Logs(selector.log_source, reading.source) if selector.log_source else None
        if self._logs and selector.kind not in (POD.kind, "*"):
            reading.warnings.append(f"logSource does nothing for {selector.kind}, since only Pods have logs")

    def needs_body(self, kind: Kind) -> bool:
        return True

    def judge(self, kind: Kind, objects: Sequence[Obj]) -> list[Verdict]:
        objects = [in_default(kind, obj) for obj in objects]
        inputs = [{"obj": obj, "events": self._events.on(obj)} if self._events else {"obj": obj} for obj in objects]
        if not self._logs or kind.group_kind != POD.group_kind:
            return list(map(_verdict, self._script.each(inputs)))
        batches = (inputs[start : start + PODS_AT_ONCE] for start in range(0, len(inputs), PODS_AT_ONCE))
        return [verdict for batch in batches for verdict in self._judge_with_logs(batch, self._logs)]

    def _judge_with_logs(self, inputs: Sequence[Obj], logs: Logs) -> list[Verdict]:
        read = logs.read([given["obj"] for given in inputs])
        readable = [given | found for given, found in zip(inputs, read, strict=True) if isinstance(found, dict)]
        verdicts = map(_verdict, self._script.each(readable))
        return [next(verdicts) if isinstance(found, dict) else Verdict(False, error=found) for found in read]


def _verdict(outcome: CallResult) -> Verdict:
    return Verdict(False, error=outcome.error) if outcome.error else Verdict(*outcome.value)

"""Takes the audit log line by line, and judges each run once all that it caused is in the record."""

from collections import Counter, defaultdict, deque
from dataclasses import replace

from tests.soak.checker.act import Act
from tests.soak.checker.history import History, reports_found
from tests.soak.checker.markers import OURS, stale_copies
from tests.soak.checker.promise import Objection, objections
from tests.soak.checker.record import Record, Request
from tests.soak.checker.records import outline
from tests.soak.checker.run import Run, entries, is_due
from tests.soak.checker.selection import selectors
from tests.soak.checker.truth import untruths

# Seconds after a run's end by which writes that overlapped it are logged, and the garbage collector has acted.
SETTLED_AFTER = 40
# A Report can name an object that went before its run began, as when the run is resumed.
REMEMBERED_FOR = 60


class Judge:
    """`on_breach` gets each breach as a dict. `counts` says how much there was to judge."""

    def __init__(self, on_breach):
        self.record, self.counts, self._on_breach = Record(), defaultdict(Counter), on_breach
        self._open, self._ended, self._histories = {}, deque(), defaultdict(History)
        self._forgotten_at, self.acts = 0, []

    def add(self, event):
        request = Request(event)
        self.record.add(request)
        if request.run and "end" in request.tag:
            if run := self._open.get(request.run):
                run.ending = request
                self._ended.append(run)
        elif request.run:
            if request.run not in self._open:
                self._open[request.run] = Run(self.record, request.tag)
            self._open[request.run].requests.append(request)
        while self._ended and self._ended[0].ending.done + SETTLED_AFTER < request.done:
            self._judge(self._ended.popleft())
        if request.done > self._forgotten_at + 10:
            starts = [run.requests[0].sent for run in self._open.values()]
            self.record.forget(min(starts, default=request.done) - REMEMBERED_FOR)
            self._forgotten_at = request.done

    def finish(self):
        while self._ended:
            self._judge(self._ended.popleft())
        self.counts["judged"]["never ended"] += len(self._open)

    def _judge(self, run):
        del self._open[run.id]
        self.counts["judged"]["runs"] += 1
        earned = self._histories[run.cleaner].count(run) if run.reports else {}
        acts = [act for request in run.acts if (act := self._act(run, request))]
        self.acts += map(outline, acts)
        for act in acts:
            self.counts["acts"][run.cleaner] += 1
            self.counts["went with"].update(life.resource for life in act.took)
            found = list(objections(act, earned.get(act.life.uid, ())))
            if self._histories[run.cleaner].approved_another_rule(run):
                found.append(Objection("Approval", "the rule was edited after its Report was approved"))
            if not found:
                instant = objections(replace(act, checked=act.request.sent), earned.get(act.life.uid, ()))
                self.counts["missed during the last checks"].update({objection.code for objection in instant})
            for objection in found:
                judged = act.life.version(act.obj["metadata"]["resourceVersion"]).request
                objection.lines = [*objection.lines, judged, *run.reports[:1], act.request]
                objection.text += (
                    f". The last checks began after {act.checked:.3f}, and it was sent at {act.request.sent}"
                )
                self._breach(run, act.life, objection)
        for life, objection in untruths(run, acts):
            self._breach(run, life, objection)
        if run.reports:
            self.counts["met"].update(self._hazards(run))
        if run.reports and run.end != "killed":
            self._count_held(run, {act.life.uid for act in acts}, earned)

    def _act(self, run, request):
        """The server has checked the preconditions, so they say exactly what was acted on."""
        update = request.body if request.verb == "update" else None
        given = (
            request.body.get("preconditions") if request.verb == "delete" else (update or {}).get("metadata")
        ) or {}
        life = self.record.lives.get(given.get("uid"))
        if not (version := life and life.version(given.get("resourceVersion"))):
            text = "the write has no preconditions that name a version in the record"
            self._breach(run, request.uri, Objection("NoPreconditions", text, [request]))
            return None
        return Act(run, life, version.obj, update, run.last_checks(request.sent), request.done, request)

    def _hazards(self, run):
        """What the run found that could have made it delete too early."""
        if any(time < run.last_run_time for time in reports_found(run)):
            yield "an older Report"
        if self._histories[run.cleaner].approved_another_rule(run):
            yield "an approval of another rule"
        if any(entry["state"] == "Unknown" for entry in entries(run.reports[0].body).values()):
            yield "an Unknown object"
        places = [selector["namespace"] for selector in selectors(run.spec) if selector["kind"] == "ReplicaSet"]
        if any(
            f"{OURS}ttl" in stale_copies(self.record, life, version.obj, run.start, run.start)
            for place in places
            for life in self.record.within(place, "replicasets")
            for version in life.during(run.start, run.start)
        ):
            yield "a copy of a removed TTL"

    def _count_held(self, run, acted_on, earned):
        """Counts the objects that were due and were left alone, by what stood in the way when the run ended."""
        end = run.ending.begun
        for uid, entry in entries(run.reports[0].body).items():
            life = self.record.lives.get(uid)
            if uid in acted_on or not is_due(entry) or not life or not (versions := life.during(end, end)):
                continue
            obj = versions[-1].obj
            # Both of the soak's Transforms at once: no finalizers, and no replicas.
            result = None if run.spec["action"] == "Delete" else {"metadata": {}, "spec": {"replicas": 0}}
            left_out = Act(run, life, obj, result, end, end)
            self.counts["held back"].update({found.code for found in objections(left_out, earned.get(uid, ()))})

    def _breach(self, run, what, objection):
        self.counts["breaches"][f"{objection.code} by {run.cleaner}"] += 1
        lines = [str(line) for line in sorted(set(objection.lines), key=lambda line: line.begun)]
        where = {"run": run.id, "cleaner": run.cleaner, "object": str(what)}
        self._on_breach(where | {"code": objection.code, "text": objection.text, "lines": lines})

"""Gives fault tests a World whose runs go through the proxy, and names for the requests of a run."""

import math

from cleaner.api.catalog import CLEANER, REPORT
from cleaner.api.names import CLEANER_LABEL, KEEP
from cleaner.api.selectors import parse_labels
from tests.faults import invariants
from tests.support.build import by_name

ALWAYS = math.inf

READ_CLEANER = r"GET .*/cleaners/"
WRITE_STATUS = r"PATCH .*/cleaners/.*/status"
READ_REPORT = r"GET .*/reports/"
LIST = r"GET /api/v1/namespaces/[^/]+/configmaps\?"
NEXT_PAGE = LIST + ".*continue="
READ_NAMESPACE = r"GET /api/v1/namespaces/t-[0-9a-f]+$"
SURVEY = r"GET /api/v1/(namespaces/[^/]+/)?configmaps\?limit=\d+$"
CREATE_REPORT = r"POST .*/reports\?"  # A part, or the first head.
UPDATE_REPORT = r"PUT .*/reports/"
DELETE = r"DELETE .*/configmaps/"
UPDATE = r"PUT .*/configmaps/"
REMOVE_PART = r"DELETE .*/reports/"

# A Transform that shows how often it was applied.
COUNT_UP = "function transform() obj.data.n = tostring(obj.data.n + 1); return {resource = obj} end"


class Scene:
    def __init__(self, world, proxy):
        self.world, self.proxy, self.on = world, proxy, proxy.on
        self.backup_folder = world.folder / "backups"
        self._wanted, self._rollback = [], False

    def wanted(self, obj):
        """The test fails if this object is gone at its end."""
        self._wanted.append(obj)
        return obj

    def kept(self, name="kept", **more):
        return self.wanted(self.world.config_map(name, annotations={KEEP: "true"}, **more))

    def backup(self, where):
        """A Cleaner's fields for a backup in "folder" or "rollback". No act may then come before its copy."""
        if where == "rollback":
            self._rollback = True
            return {"rollback": {"storage": "Report"}}
        self.backup_folder.mkdir(exist_ok=True)
        self.proxy.observers.append(lambda exchange: invariants.is_backed_up_in_folder(exchange, self.backup_folder))
        return {"storeResourcePath": str(self.backup_folder)}

    def run(self, name=None, *, true=True, **more):
        """One run through the proxy. Unless `true` is false, its stored Report must say what happened."""
        start = len(self.proxy.log)
        outcome = self.world.run(name, cluster=self.proxy.cluster, **more)
        self.proxy.settle()
        assert "internal error" not in str(outcome and outcome.failure)
        if true and outcome and outcome.report:
            invariants.report_tells_the_truth(self.world, self.world.report(name), self.proxy.log[start:])
        return outcome

    def entries(self, name=None):
        return by_name(self.world.report(name))

    def counts(self):
        return {name: entry.occurrences for name, entry in self.entries().items()}

    def stored(self, kind=REPORT):
        return self.world.cluster.get(kind, None, self.world.name)

    def edit_cleaner(self, **spec):
        return self.world.patch(self.stored(CLEANER), {"spec": spec})

    def report_objects(self):
        pages = self.world.cluster.pages(REPORT, labels=parse_labels(f"{CLEANER_LABEL}={self.world.name}"))
        return {obj["metadata"]["name"] for page in pages for obj in page}

    def has_no_spare_parts(self):
        return self.report_objects() == {self.world.name, *self.stored()["spec"].get("parts", ())}

    def check(self):
        self.proxy.settle()
        log = self.proxy.log
        assert [rule.pattern for rule in self.proxy.rules if not rule.hits] == [], "a fault was never injected"
        invariants.nothing_wanted_is_gone(self.world, self._wanted)
        invariants.only_judged_objects_are_touched(log)
        invariants.every_stored_report_is_one_whole_run(log)
        invariants.every_act_is_recorded_first(log)
        if self._rollback:
            invariants.every_act_is_backed_up_in_reports_first(log)

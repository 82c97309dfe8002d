"""One run's requests, and what their order says about when it can have made its last checks."""

from functools import cached_property

from tests.soak.checker.record import WRITES

OWN_RESOURCES = ("reports", "cleaners", "events", "historychunks", "selfsubjectreviews")
# The least that is allowed for a process to get from an answer to its next request.
SMALLEST_GAP = 0.2


class Run:
    """`now` is the clock that the soak gave it. A resumed run has the `trigger` of the attempt that it resumes."""

    def __init__(self, record, tag):
        self.record, self.id, self.cleaner, self.home = record, tag["run"], tag["cleaner"], tag["home"]
        self.now, self.trigger = float(tag["now"]), tag["trigger"]
        self.requests, self.ending = [], None

    @property
    def end(self):
        """How it ended: finished, failed or killed."""
        return self.ending.tag["end"]

    @cached_property
    def start(self):
        return min(request.sent for request in self.requests)

    @cached_property
    def acts(self):
        """The writes that changed something other than its Cleaner and its Reports."""
        return [request for request in self.requests if request.wrote and request.resource not in OWN_RESOURCES]

    @cached_property
    def reports(self):
        """Its writes of the Report, in order."""
        writes = (r for r in self.requests if r.wrote and r.resource == "reports" and r.verb in ("create", "update"))
        return sorted((r for r in writes if r.body["metadata"]["name"] == self.cleaner), key=lambda r: r.begun)

    @cached_property
    def manifest(self):
        """The Cleaner as the server gave it to this run, when the run took its lock."""
        taken = (r for r in self.requests if r.wrote and r.resource == "cleaners")
        return min(taken, key=lambda request: request.begun).answer

    @property
    def spec(self):
        return self.manifest["spec"]

    @property
    def last_run_time(self):
        return self.manifest.get("status", {}).get("lastRunTime", "")

    def listed(self, resource, namespace, before):
        return any(
            (r.verb, r.resource) == ("list", resource)
            and r.ok
            and r.namespace in (None, namespace)
            and r.begun < before
            for r in self.requests
        )

    def last_checks(self, sent):
        """The earliest that the checks for a write that was sent at this time can have begun.

        They are the unbroken series of requests that leads up to it, however long the server took over them. They never
        begin before the Report was stored, so a slow machine cannot excuse missing a change from before that.
        """
        stored = self.reports[0].begun + self.reports[0].held if self.reports else self.start
        return max(stored, self._series_start(sent) - self._gap)

    @cached_property
    def longest_reading(self):
        """No reading of the cluster took longer than this."""
        stored = self.reports[0].begun if self.reports else self.start
        later = (r for r in self._questions if r.verb == "list" and r.sent > stored)
        return max([stored - self.start, *(r.done + r.held + self._gap - self.last_checks(r.sent) for r in later)])

    def _series_start(self, time):
        for request in self._questions:
            if request.done + request.held < time - self._gap:
                break
            time = min(time, request.sent)
        return time

    @cached_property
    def _questions(self):
        asked = (r for r in self.requests if r.verb not in WRITES or r.resource in OWN_RESOURCES)
        return sorted(asked, key=lambda request: -(request.done + request.held))

    @cached_property
    def _gap(self):
        """Grows with the machine's load, as the server's slowest answer and the proxy's own lateness show it."""
        slowest = max(request.done - request.begun for request in self.requests)
        return SMALLEST_GAP + 2 * slowest + 2 * max(float(request.tag.get("lag", 0)) for request in self.requests)


def entries(report):
    """By UID."""
    return {entry["resource"]["uid"]: entry for entry in report["spec"].get("resourceInfo") or ()}


def is_due(entry):
    return bool(entry) and (entry["state"], entry.get("code")) == ("Eligible", "Due")

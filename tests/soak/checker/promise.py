"""Holds one act to the five parts of the promise in docs/safety.md, within the limits that the same page gives."""

from dataclasses import dataclass, field

from tests.soak.checker import backups, selection
from tests.soak.checker.history import unmet
from tests.soak.checker.markers import OURS, marked, protected, stale_copies
from tests.soak.checker.run import entries, is_due

# Seconds before a delete in which a pause, an edit, a Namespace's marker or a change to a spared object may be missed.
LAST_SECOND = 1.0
# The users of an `unused` object may be this many seconds old, or this many times what reading them took.
USERS_AGE, USERS_READINGS = 5.0, 3
# The kinds that are dependents in the soak.
DEPENDENTS = ("configmaps", "pods", "replicasets", "persistentvolumeclaims")


@dataclass
class Objection:
    """`lines` are the Requests that show it."""

    code: str
    text: str
    lines: list = field(default_factory=list)


def objections(act, earned):
    """Why the object had to be left alone. `earned` is the history that it can have."""
    for check in (_selection, _brakes, _markers, _dependents):
        yield from check(act)
    if names := unmet(act.run.spec.get("resourceDeleteConditions", {}), earned):
        reports = [v.request for life in _reports(act) for v in life.during(act.run.start, act.run.start)]
        yield Objection(f"Condition:{names[0]}", f"{names[0]} does not pass; it has earned at most {earned}", reports)
    if act.request:
        for check in (_readings, _report, _backup):
            yield from check(act)


def _selection(act):
    run, life, record = act.run, act.life, act.run.record
    selector = selection.selector_for(run.spec, life)
    if not selector or selection.verdict(selector, life, act.obj, run.now) is not True:
        yield Objection("NoMatch", f"it does not match: {act.obj['metadata']}, {act.obj.get('data')}")
        return
    if selector.get("unused"):
        start = act.checked - max(USERS_AGE, USERS_READINGS * run.longest_reading)
        # A change from before the run began is never too recent to be seen.
        for user in selection.users(record, life, max(start, run.start) if act.request else act.done, act.done)[:1]:
            yield Objection("InUse", f"{user} uses it", user.lines(start, act.done))
    if "keepNewest" in selector:
        start, count = _last_second(act), selector["keepNewest"]["count"]
        newer = selection.newer(record, selector, life, act.obj, run.now, start, act.done)
        # What this run is to delete is not what it spared.
        due = entries(run.reports[0].body) if run.reports else {}
        if len([other for other in newer if not is_due(due.get(other.uid))]) < count:
            earlier = selection.newer(record, selector, life, act.obj, run.now, run.start, act.done)
            lines = [line for other in earlier if other.uid not in due for line in other.lines(start, act.done)]
            yield Objection("Newest", f"fewer than {count} newer matches were left", lines)


def _brakes(act):
    run, start = act.run, _last_second(act)
    if run.spec.get("suspend") or run.spec["action"] != ("Delete" if act.result is None else "Transform"):
        yield Objection("Action", "the Cleaner is suspended, or has another action")
    for home in run.record.named("namespaces", run.home):
        if home.throughout(start, act.done, _paused):
            yield Objection("Paused", "cleaning is paused", home.lines(start, act.done))
    cleaner, generation = run.record.lives[run.manifest["metadata"]["uid"]], run.manifest["metadata"]["generation"]
    if all(version.obj["metadata"]["generation"] != generation for version in cleaner.during(start, act.done)):
        edits = [line for line in cleaner.lines(run.start, act.done) if not line.run]
        yield Objection("Edited", f"the Cleaner is past generation {generation}", edits)
    if (limit := run.spec.get("blastRadiusLimit", {}).get("maxCount")) is not None and run.reports:
        due = [entry for entry in entries(run.reports[0].body).values() if entry["state"] == "Eligible"]
        if max(len(due), len(run.acts)) > limit:
            yield Objection("BlastRadius", f"more than {limit} objects were due", run.acts)


def _paused(home):
    return home["metadata"].get("annotations", {}).get(f"{OURS}paused") == "true"


def _markers(act):
    run, life, start = act.run, act.life, _last_second(act)
    if marked(run, act.obj, removing=act.removes, skip=stale_copies(run.record, life, act.obj, run.start, act.done)):
        yield Objection("Marker", f"it has a marker: {act.obj['metadata']}")
    if act.result is None and protected(run, life):
        yield Objection("Protected", "its kind is protected")
    removing = act.removes or bool(act.took if act.request else act.takes)
    for namespace in run.record.named("namespaces", life.namespace):
        if namespace.throughout(start, act.done, lambda obj: marked(run, obj, removing=removing, inherited=True)):
            yield Objection("NamespaceMarker", "its Namespace has a marker", namespace.lines(start, act.done))


def _dependents(act):
    run = act.run
    code = "Contents" if act.life.resource == "namespaces" else "Dependent" if act.removes else "ScaledAway"
    for life in act.took if act.request else act.takes:

        def kept(obj, life=life):
            return marked(run, obj, skip=stale_copies(run.record, life, obj, run.start, act.done))

        if protected(run, life) or life.throughout(act.checked, act.done, kept):
            text = f"it takes {life} with it, which is {'protected' if protected(run, life) else 'marked'}"
            yield Objection(code, text, life.lines(act.checked, act.done))
            return


def _readings(act):
    run, life = act.run, act.life
    needed = [(life.resource, life.namespace)]
    if (selection.selector_for(run.spec, life) or {}).get("unused"):
        needed += [(resource, None) for resource in selection.USERS]
    if act.cascades:
        needed += [(resource, life.namespace or life.name) for resource in DEPENDENTS]
    if missing := [place[0] for place in needed if not run.listed(*place, before=act.request.begun)]:
        yield Objection("NotRead", f"the run had not listed {', '.join(missing)}")


def _report(act):
    run, uid, start = act.run, act.life.uid, _last_second(act)
    stored = [write for write in run.reports if write.begun + write.held <= act.request.sent]
    if not any(is_due(entries(write.body).get(uid)) for write in stored):
        yield Objection("NotReported", "the run had not stored a Report that shows it as due", run.reports)
    elif not any(is_due(entries(v.obj).get(uid)) for life in _reports(act) for v in life.during(start, act.done)):
        lines = [line for life in _reports(act) for line in life.lines(start, act.done) if line.done > run.start]
        yield Objection("ReportReplaced", "the Report that showed it as due was replaced or deleted", lines)


def _backup(act):
    for place, copies in backups.places(act).items() if act.run.reports else ():
        # Controllers make the other dependents again, so only ConfigMaps and PVCs need a copy.
        others = [life for life in act.took if life.resource in ("configmaps", "persistentvolumeclaims")]
        for life in (act.life, *(life for life in others if life.name != "kube-root-ca.crt")):
            found = [copy for copy in copies(act, life) if copy["metadata"]["uid"] == life.uid]
            if life is act.life:
                found = [copy for copy in found if all(copy.get(key) == act.obj.get(key) for key in ("data", "spec"))]
            if not found and (life is act.life or life.throughout(act.run.start, act.done)):
                yield Objection("NoBackup", f"{place} had no copy of {life} as it was", life.lines(act.done, act.done))


def _reports(act):
    return act.run.record.named("reports", act.run.cleaner)


def _last_second(act):
    """A change from before the run began is never too recent to be seen."""
    return max(act.checked - LAST_SECOND, act.run.start) if act.request else act.done

"""Compares what a run's Reports say with what became of the objects."""

from tests.soak.checker.act import owners
from tests.soak.checker.promise import Objection
from tests.soak.checker.run import entries


def untruths(run, acts):
    """Gives pairs of a Life and an Objection."""
    for write in run.reports:
        for uid, entry in entries(write.body).items():
            life = run.record.lives.get(uid)
            if life and entry["state"] == "Deleted" and not _going(run, life, write.done):
                text = f"the Report shows it as Deleted ({entry.get('code')}), and it stays"
                yield life, Objection("NotDeleted", text, [write, *life.lines(run.start, write.done)])
    if run.end == "killed" or not run.reports:
        return
    last = run.reports[-1]
    shown = entries(last.body)
    if run.end == "failed" and len(run.reports) < 2:
        return
    for act in acts:
        entry, lost = shown.get(act.life.uid, {}), "fault" in act.request.tag
        told = entry.get("state"), entry.get("code")
        if lost and told[1] == "AnswerLost":
            continue
        if told[0] != ("Deleted" if act.removes else "Transformed") or (told[1] == "AlreadyGone" and not lost):
            if not _report_taken_away(run):
                yield act.life, Objection("Misreported", f"the Report shows it as {told}", [act.request, last])
            continue
        for life in act.took:
            if life.uid in shown and shown[life.uid]["state"] != "Deleted":
                text = f"it went with {act.life}, and the Report shows it as {shown[life.uid]['state']}"
                yield life, Objection("WentUnreported", text, [act.request, *life.lines(act.done, act.done), last])


def _report_taken_away(run):
    """Someone else replaced or deleted the Report, and the run stored no other."""
    lines = (
        line for life in run.record.named("reports", run.cleaner) for line in life.lines(run.start, run.ending.done)
    )
    return len(run.reports) < 2 and any(not line.run and line.done > run.reports[0].begun for line in lines)


def _going(run, life, time, seen=()):
    """The garbage collector may come later, so it is enough that all its owners, or its Namespace, are going."""
    if life.maybe_going(time) or any(ns.maybe_going(time) for ns in run.record.named("namespaces", life.namespace)):
        return True

    def takes_it(uid):
        if not (owner := run.record.lives.get(uid)):
            return True
        orphans = owner.removal and owner.removal.body.get("propagationPolicy") == "Orphan"
        return not orphans and uid not in seen and _going(run, owner, time, (*seen, life.uid))

    return any(owners(v.obj) and all(map(takes_it, owners(v.obj))) for v in life.during(run.start, time))

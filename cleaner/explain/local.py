"""Explains an object to someone who has rights in its namespace alone.

Not every Cleaner can be seen from there. So the answer is "it stays" only if a marker keeps the object.
"""

from dataclasses import replace
from datetime import datetime

from cleaner.api.catalog import NAMESPACE_KINDS
from cleaner.api.objects import Kind, Ref, meta_of
from cleaner.api.times import format_time
from cleaner.explain.answer import Explanation, Outlook, Standing, Trace
from cleaner.explain.conclusion import by_whom_and_when, coming_change
from cleaner.forecast.fates import Fate
from cleaner.forecast.local import Local, Prospect, with_sooner
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError


def explain_locally(cluster: Cluster, kind: Kind, ref: Ref, local: Local) -> Explanation:
    notes, terminating = local.warnings, bool(local.home and local.home.terminating)
    try:
        if (obj := cluster.get(kind, ref.namespace, ref.name)) is None:
            return _gone(ref, local)
        ref, terminating = meta_of(obj).ref, terminating or meta_of(obj).terminating
    except ApiError as error:
        if error.code != 403:
            raise
        notes += [f"you cannot read {ref}, so a new marker on it may be missed"] * bool(ref.namespace)
    concerned = [(one, _fate(one, ref)) for one in local.prospects if _concerns(one, ref)]
    standings = [_standing(one, fate, ref, local.now) for one, fate in concerned]
    fates = sorted((with_sooner(fate, concerned) for _, fate in concerned if fate), key=lambda fate: fate.at)
    outlook, words = _sum_up(ref, standings, fates, local)
    deletion = next((fate for fate in fates if fate.deletes and not fate.hold), None)
    words += coming_change(fates, deletion, local.forecast) if outlook != "Gone" else ""
    if terminating:
        outlook, words = "Going", "is already being deleted"
    found = Explanation(resource=ref, outlook=outlook, answer=f"{ref} {words}.", cleaners=standings, notes=notes)
    if deletion and outlook == "Going" and not terminating:
        found.delete_after, found.sooner = deletion.at, deletion.sooner
    keep = local.keep_of(ref, True)
    found.sure = bool(keep and keep.until is None) if outlook == "Staying" else outlook != "Uncertain"
    return found


def _is_it(entry: Ref, ref: Ref) -> bool:
    if ref.group_kind in NAMESPACE_KINDS:
        return entry.group_kind in NAMESPACE_KINDS and ref.uid in (None, entry.uid)
    return entry.place == ref.place and ref.uid in (None, entry.uid)


def _concerns(prospect: Prospect, ref: Ref) -> bool:
    resource = prospect.entry.resource
    holds_it = ref.namespace and resource.group_kind in NAMESPACE_KINDS and prospect.source.deletes
    return bool(_is_it(resource, ref) or holds_it or any(_is_it(fate.resource, ref) for fate in prospect.along))


def _fate(prospect: Prospect, ref: Ref) -> Fate | None:
    """A Namespace takes what this user cannot list too."""
    fate = prospect.fate
    if fate is None or _is_it(fate.resource, ref):
        return fate
    seen = next((along for along in prospect.along if _is_it(along.resource, ref)), None)
    return seen or replace(fate, resource=ref, goes_with=fate.resource)


def _standing(prospect: Prospect, fate: Fate | None, ref: Ref, now: datetime) -> Standing:
    entry, source, hold = prospect.entry, prospect.source, fate and fate.hold
    standing = Standing(
        cleaner=source.cleaner,
        action=source.report.spec.action if source.report else None,
        transforms=not source.deletes,
        done="deleted" if source.deletes else "transformed",
        state=entry.state,
        code=entry.code,
        reason=entry.reason,
        message=entry.message,
        through=None if _is_it(entry.resource, ref) else entry.resource,
        first_occurrence=entry.first_occurrence,
        occurrences=entry.occurrences,
        notes=[source.age(now)],
    )
    if fate and (not hold or (hold.code == "Scan" and entry.delete_after == fate.at)):
        standing.delete_after = fate.at
    if hold and not hold.uncertain:
        standing.restraint = hold.text
    elif hold and hold.text != entry.reason:
        standing.notes.append(f"there is no date: {hold.text}")
    return standing


def _sum_up(ref: Ref, standings: list[Standing], fates: list[Fate], local: Local) -> tuple[Outlook, str]:
    keep, deleting = local.keep_of(ref, True), [fate for fate in fates if fate.deletes]
    if deleter := next((standing for standing in standings if standing.state == "Deleted"), None):
        return "Gone", f"was deleted by Cleaner {deleter.cleaner} in its last run"
    if keep and keep.until is None:
        return "Staying", f"is {keep.words}, and will not be deleted while that holds"
    kept = f"is kept until {format_time(keep.until)}" if keep and keep.until else ""
    if fate := next((fate for fate in deleting if not fate.hold), None):
        words = f"will be deleted{by_whom_and_when(fate, local.forecast)}"
        if fate.sooner:
            words = f"may go sooner than {format_time(fate.at)}, since {fate.sooner}. Otherwise it {words}"
        return "Going", f"{kept}{', and ' * bool(kept)}{words}"
    for fate in deleting:
        if fate.hold and fate.hold.uncertain:
            threat = f"may be deleted{f' with {fate.goes_with}' * bool(fate.goes_with)} by Cleaner {fate.cleaner}"
            if kept:
                return "Waiting", f"{kept}. After that it {threat}, whose next run gives the date"
            return "Waiting", f"{threat}, but when is not known: {fate.hold.text}"
    if kept:
        return "Staying", f"{kept}. Whether a Cleaner deletes it after that is not known"
    return "Uncertain", "is not about to be deleted by any Report that you can read, but another Cleaner may delete it"


def _gone(ref: Ref, local: Local) -> Explanation:
    traces = [
        Trace(cleaner=one.cleaner, time=one.report.spec.run_time, deleted=True, words="its Report says Deleted")
        for one in local.reports
        for entry in one.entries
        if one.report and _is_it(entry.resource, ref) and entry.state == "Deleted" and entry.code != "AlreadyGone"
    ]
    if traces:
        answer = f"{ref} was deleted by Cleaner {traces[0].cleaner} in its last run."
        return Explanation(resource=ref, outlook="Gone", answer=answer, traces=traces)
    answer = f"{ref} does not exist, and no Report that you can read says that a Cleaner deleted it."
    note = "a Report shows a deletion only until the next run; an admin can look it up with `cleaner history`"
    return Explanation(resource=ref, outlook="NotFound", answer=answer, notes=[note])

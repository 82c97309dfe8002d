"""Gives each Cleaner's standing its date from the forecast, and sums them all up in one sentence."""

from collections.abc import Collection
from datetime import datetime

from cleaner.api.objects import Ref
from cleaner.api.times import format_duration, format_time
from cleaner.explain.answer import Explanation, Outlook, Standing
from cleaner.explain.standing import blank
from cleaner.forecast.fates import Fate, Forecast
from cleaner.installed import Listed

# Under these holds a date is still worth showing, as the one that would be.
_SWITCHED_OFF = ("Scan", "Paused")
_ONLY_CHANGED = "will not be deleted, but will be transformed"
_KEPT = "is kept, and will not be deleted while that holds"


def conclude(
    ref: Ref, standings: list[Standing], forecast: Forecast, cleaners: Collection[Listed], *, marked: bool = False
) -> Explanation:
    """`cleaners` are those that select the object or something that it can go with.

    `marked` says that it has a marker which never ends, and which holds against every Cleaner.
    """
    fates = _fates(ref, standings, forecast)
    deletion = min((fate for fate in fates if fate.deletes and not fate.hold), key=lambda one: one.at, default=None)
    by_name = {listed.name: listed for listed in cleaners}
    for fate in fates:
        if fate.cleaner in by_name and not _standing_for(fate, standings):
            standings.append(_added(fate, by_name[fate.cleaner], forecast))
    waiting = [one for one in standings if one.state == "Pending" and not (one.delete_after or one.restraint)]
    unplayed = forecast.from_reports.keys() - {fate.cleaner for fate in fates}
    waiting += (one for one in standings if one.cleaner in unplayed and one.open and not (one.restraint or one.subject))
    for standing in standings:
        own = next((fate for fate in fates if _standing_for(fate, standings) is standing), None)
        _date(standing, own, deletion, played=standing.cleaner not in unplayed)
    standings.sort(key=lambda standing: (standing.folded, standing.delete_after is None, bool(standing.restraint)))
    acting = {listed.name for listed in cleaners if listed.cleaner and listed.cleaner.spec.action != "Scan"}
    acting -= {standing.cleaner for standing in standings if standing.state == "Invalid"}
    outlook, words = _sum_up(ref, standings, fates, deletion, waiting, forecast, acting)
    unknown = forecast.swayed | forecast.blind
    deleting = (name for name in sorted(acting) if (action := by_name[name].action) and action.removes)
    blind = [name for name in deleting if name in unknown or name in forecast.from_reports]
    found = Explanation(resource=ref, outlook=outlook, answer=f"{ref} {words}.", cleaners=standings)
    blind = [
        name
        for name in blind
        if not any(one.cleaner == name and (one.state == "Kept" or (one.restraint and one.open)) for one in standings)
    ]
    if outlook == "Staying" and blind and marked and all(standing.folded for standing in standings):
        words = _KEPT
    elif outlook == "Staying" and blind and not marked:
        why = unknown.get(blind[0]) or "only its last Report can be read"
        words = f"does not match now. Whether Cleaner {blind[0]} will delete it is not known: {why}"
        found.sure = False
    if outlook != "Gone" and not words.startswith(_ONLY_CHANGED):
        words += coming_change(fates, deletion, forecast)
    found.answer, found.sure = f"{ref} {words}.", found.sure and outlook != "Uncertain"
    found.delete_after = deletion.at if deletion and outlook == "Going" else None
    found.notes = [
        f"Cleaner {name} has missed its run of {format_time(time)}; the dates assume that an operator makes it now"
        for name, time in forecast.overdue.items()
        if any(fate.cleaner == name for fate in fates)
    ]
    return found


def _fates(ref: Ref, standings: list[Standing], forecast: Forecast) -> list[Fate]:
    """A date from a Report does not count against what has just been seen on the object."""
    known = next((one.subject for one in standings if one.subject and not one.through), ref)
    fates = [fate for fates in forecast.by_cleaner.values() if (fate := fates.get(known.key))]
    if (deletion := forecast.deletion_of(known)) and deletion not in fates:
        fates = [deletion, *(fate for fate in fates if fate.cleaner != deletion.cleaner)]
    unread = {one.cleaner for one in standings if one.code == "ListFailed"}
    fates = [fate for fate in fates if fate.cleaner not in unread]
    spared = {one.cleaner for one in standings if one.state in ("Kept", "NoMatch") and one.subject is None}
    spared -= {one.cleaner for one in standings if one.open}
    return [
        fate
        for fate in fates
        if not (fate.cleaner in forecast.from_reports and fate.cleaner in spared and not fate.goes_with)
    ]


def _standing_for(fate: Fate, standings: list[Standing]) -> Standing | None:
    along = fate.goes_with and fate.goes_with.place
    return next(
        (one for one in standings if (one.cleaner, one.through and one.through.place) == (fate.cleaner, along)), None
    )


def _added(fate: Fate, listed: Listed, forecast: Forecast) -> Standing:
    standing = blank(listed)
    standing.through = fate.goes_with
    if fate.cleaner in forecast.from_reports:
        standing.state, standing.reason = "Pending", "its last Report says so"
    else:
        standing.state, standing.reason = "NoMatch", "it does not match yet"
    return standing


def _date(standing: Standing, fate: Fate | None, deletion: Fate | None, *, played: bool) -> None:
    had, standing.delete_after = standing.delete_after, None
    if fate is None or (deletion and deletion.at < fate.at):
        if deletion and (had or fate):
            along = f" with {deletion.goes_with}" * bool(deletion.goes_with)
            standing.notes.append(f"Cleaner {deletion.cleaner} deletes it{along} before that")
        elif had and played and not standing.restraint:
            standing.notes.append("by the time its conditions pass, it no longer matches, or something keeps it")
        return
    if fate.hold is None or fate.hold.code in _SWITCHED_OFF:
        standing.delete_after = fate.at
    if fate.hold and fate.hold.code != "RuleFailed":
        standing.restraint = standing.restraint or fate.hold.text
    if fate.assumes:
        standing.notes.append(f"the date holds if {fate.assumes}")


def _sum_up(
    ref: Ref,
    standings: list[Standing],
    fates: list[Fate],
    deletion: Fate | None,
    waiting: list[Standing],
    forecast: Forecast,
    acting: set[str],
) -> tuple[Outlook, str]:
    """A deletion wins over everything, and "uncertain" wins over "safe"."""
    if deleter := next((standing for standing in standings if standing.state == "Deleted"), None):
        return "Gone", f"was deleted by Cleaner {deleter.cleaner} in its last run"
    if deletion:
        return "Going", f"will be deleted{by_whom_and_when(deletion, forecast)}"
    for fate in fates:
        if fate.deletes and fate.hold and fate.hold.uncertain and fate.hold.code != "RuleFailed":
            return "Waiting", f"may be deleted by Cleaner {fate.cleaner}, but when is not known: {fate.hold.text}"
    if first := next((standing for standing in waiting if not standing.transforms), None):
        along = f" with {first.through}" if first.through else ""
        return (
            "Waiting",
            f"will be deleted{along} by Cleaner {first.cleaner} once its conditions pass; there is no date yet",
        )
    unjudged = [one.cleaner for one in standings if one.uncertain and not one.restraint]
    unjudged += [
        fate.cleaner for fate in fates if fate.hold and fate.hold.code == "RuleFailed" and fate.cleaner in acting
    ]
    if unjudged := unjudged or sorted(acting & forecast.errors.keys()):
        return "Uncertain", f"could not be judged for Cleaner {unjudged[0]}"
    if change := min((fate for fate in fates if not fate.hold), key=lambda fate: fate.at, default=None):
        return "Staying", f"{_ONLY_CHANGED}{by_whom_and_when(change, forecast)}"
    if held := next(
        (
            one
            for one in standings
            if one.restraint and (one.open or any(fate.cleaner == one.cleaner for fate in fates))
        ),
        None,
    ):
        matches = "matches" if held.open else "will match"
        return "Staying", f"stays as things stand. Cleaner {held.cleaner} {matches}, but {held.restraint}"
    if any(standing.state == "Kept" for standing in standings):
        return "Staying", _KEPT
    if not all(standing.folded for standing in standings):
        return "Staying", "will not be deleted as things stand"
    return "Staying", "will not be deleted: no Cleaner matches it"


def coming_change(fates: list[Fate], deletion: Fate | None, forecast: Forecast) -> str:
    """A further sentence for a Transform that comes before any deletion. A keep marker does not stop it."""
    changes = [fate for fate in fates if not fate.deletes and not (deletion and deletion.at < fate.at)]
    if change := min((fate for fate in changes if not fate.hold), key=lambda fate: fate.at, default=None):
        return f". It will be transformed{by_whom_and_when(change, forecast)}"
    undated = (fate for fate in changes if fate.hold and fate.hold.uncertain and fate.hold.code != "RuleFailed")
    return next((f". It may be transformed by Cleaner {fate.cleaner}, but when is not known" for fate in undated), "")


def by_whom_and_when(fate: Fate, forecast: Forecast) -> str:
    along = f" with {fate.goes_with}" if fate.goes_with else ""
    condition = f", if {fate.assumes}" if fate.assumes else ""
    return f"{along} by Cleaner {fate.cleaner} {_when(fate, forecast)}{condition}"


def _when(fate: Fate, forecast: Forecast) -> str:
    if fate.at > forecast.now:
        return f"in its run of {format_time(fate.at)}, {format_duration(fate.at - forecast.now)} from now"
    missed: datetime | None = forecast.overdue.get(fate.cleaner)
    return (
        f"as soon as an operator makes its overdue run of {format_time(missed)}"
        if missed
        else "in the run that is due now"
    )

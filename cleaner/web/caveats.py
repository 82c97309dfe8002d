"""Says what a page's forecast does not know."""

from collections.abc import Container, Mapping
from dataclasses import dataclass

from flask import g

from cleaner.api.text import counted
from cleaner.web.due import Due
from cleaner.web.rows import Loaded
from cleaner.web.words import moment

_MISSED = "miss what is in no Report yet, what goes with something else, and new markers"
_NAMED = 3


@dataclass(frozen=True)
class Caveats:
    warnings: list[str]  # Something is wrong.
    limits: list[str]  # They hold as a rule, so they are said quietly.
    details: list[str]


def caveats(due: Due, fallback: str | None, names: Container[str]) -> Caveats:
    """For the Cleaners with these names. `fallback` says why the forecast is from the Reports alone."""
    forecast = due.forecast

    def chosen(by_cleaner: Mapping[str, object]) -> list[str]:
        return sorted(name for name in by_cleaner if name in names)

    warnings = [f"These dates are from the last Reports alone, since {fallback}. They {_MISSED}."] if fallback else []
    warnings += ["NamespacedCleaners may not be listed here, so more may go than is shown."] * bool(g.get("unseen"))
    if overdue := chosen(forecast.overdue):
        first = moment(min(forecast.overdue[name] for name in overdue))
        warnings.append(
            f"The operator has missed runs of {_listed(overdue)} since {first}. The dates assume that it is back now."
        )
    failed = chosen(forecast.errors)
    if acting := [name for name in failed if name not in forecast.idle]:
        warnings.append(f"There is no forecast for {_listed(acting)}, so more may go than is shown.")
    warnings += [_lost(name, due.reports[name]) for name in chosen(due.reports) if due.reports[name].lost]

    unforeseen = forecast.swayed | forecast.blind
    reported, blind = [] if fallback else chosen(forecast.from_reports), chosen(unforeseen)
    limits = [f"The dates of {_listed(reported)} are from the last Report, so they {_MISSED}."] if reported else []
    if acting := [name for name in blind if name not in forecast.idle]:
        limits.append(f"More may go by {_listed(acting)} than can be foreseen.")
    if idle := sorted(forecast.idle.intersection([*failed, *blind])):
        limits.append(f"Not all that {_listed(idle)} will match is known, but nothing goes by that as things stand.")
    if assumed := sum(due.assumed[name] for name in chosen(due.assumed)):
        limits.append(f"For {counted(assumed, 'object')}, the date rests on an assumption, which the list names.")
    limits += ["Not everything could be read."] if forecast.notes else []

    causes = ((failed, forecast.errors), (reported, forecast.from_reports), (blind, unforeseen))
    details = [f"Cleaner {name}: {why[name]}" for some, why in causes for name in some]
    return Caveats(warnings, limits, details + forecast.notes)


def _lost(name: str, loaded: Loaded) -> str:
    written = counted(loaded.lost + len(loaded.rows), "object")
    return (
        f"A part of the Report of {name} is lost, with the entries of {loaded.lost:,} of its {written}. "
        "Their history starts again in the next run."
    )


def _listed(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= _NAMED else counted(len(names), "Cleaner")

"""Writes the text of a notification. It lists as many objects as the service allows."""

from bisect import bisect_left
from collections.abc import Callable

from cleaner.api.report import Entry, summarise
from cleaner.api.text import plain
from cleaner.api.times import format_time
from cleaner.notify.changes import CHANGED
from cleaner.notify.news import News, Topic
from cleaner.notify.postponing import how_to_postpone, how_to_postpone_each
from cleaner.policy.notice import beyond_own_warning, is_announced

MAX_LISTED = 1000  # Under each heading.
_HEADINGS: dict[Topic, str] = {
    "due": "Due, and to be {done} as soon as a run may act",
    "coming": "About to be {done}",
    "done": "{Done}",
    "removed": "Deleted as a result of the Transform",
    "failed": "Could not be {done}; the next run tries again",
    "unknown": "Left alone, since the rule failed on them",
    "waiting": "To be {done} once their conditions pass, with no date yet",
    "postponed": "Kept for now, and to be {done} later",
    "kept": "Kept",
}
_INVALID = "It deletes and changes nothing until this is fixed."
_SCAN_HEADINGS = _HEADINGS | {
    "due": "Would be {done} now",
    "coming": "Would be {done} later",
    "waiting": "Would be {done} once their conditions pass",
    "postponed": "Kept for now, and would be {done} later",
}


class Message(str):
    named: frozenset[str] = frozenset()  # The keys of the objects that it lists as going to be acted on, with a date.


def headline(news: News) -> str:
    cluster = f" in cluster {news.origin.cluster}" if news.origin.cluster else ""
    subject = f"Cleaner {news.key}{cluster}" + (f", for {plain(news.owner, 100)}" if news.owner else "")
    if news.report is None:
        return f"{subject}: {'it is invalid, and does not run' if news.invalid else 'the run failed'}"
    counts = (news.report.spec.summary or summarise(news.entries)).dump()
    counts["still terminating"] = counts.pop("terminating")
    del counts["matched"]
    states = ", ".join(
        f"{count:,} {news.verb if state == 'transformed' else state}" for state, count in counts.items() if count
    )
    remarks = " (scan only)" * news.scan + ("; the run had a problem" if news.failure else "")
    return f"{subject}: {states or 'nothing matched'}{remarks}" + f" (message {news.part})" * (news.part > 1)


def others_may_act(news: News, names: list[str]) -> str:
    """An owner is not told the names of Cleaners that may have nothing to do with them."""
    if news.owner:
        return "Another Cleaner may delete these objects sooner."
    named = plain(", ".join(names[:3]), 200) + ", …" * (len(names) > 3)
    return f"Other Cleaners ({named}) select these kinds too, and may delete these objects sooner."


def compose(news: News, fits: Callable[[str], bool]) -> Message:
    """Returns the longest message that `fits`. The list of objects is cut first; the counts and the advice stay."""
    advice = how_to_postpone_each(news)
    # Further commands must not take the place of the objects that they are for.
    if not (advice and fits(_text(news, len(news.at_risk) * len(news.topics), advice))):
        advice = how_to_postpone(news)
    longest = max((min(MAX_LISTED, len(entries)) for entries in news.topics.values()), default=0)
    rooms = range(longest * len(news.topics) + 1)
    if fitting := bisect_left(rooms, True, key=lambda room: not fits(_text(news, room, advice))):
        message = Message(_text(news, fitting - 1, advice))
        listed = news.topics.get("coming", [])[: _shares(news, fitting - 1).get("coming", 0)]
        message.named = frozenset(entry.resource.key for entry in listed if is_announced(entry))
        return message
    text = _text(news, 0, advice)
    fitting = bisect_left(range(len(text)), True, key=lambda length: not fits(text[:length] + "…"))
    return Message(text[: max(0, fitting - 1)] + "…")


def _text(news: News, room: int, advice: str) -> str:
    lines = [headline(news), _INVALID if news.invalid else f"Run of {format_time(news.run_time)}."]
    if news.scan and news.entries:
        lines.append(f"The action is Scan, so nothing is {news.verb} unless someone changes that.")
    if news.failure:
        lines.append(f"Problem: {plain(news.failure, 500)}")
    for topic, share in _shares(news, room).items():
        entries, heading = news.topics[topic], (_SCAN_HEADINGS if news.scan else _HEADINGS)[topic]
        lines += [
            "",
            f"{heading.format(done=news.verb, Done=news.verb[0].upper() + news.verb[1:])} ({len(entries):,}):",
        ]
        by_date = sorted(entries[:share], key=lambda entry: entry.delete_after or news.now)
        lines += [_line(news, topic, entry) for entry in by_date]
        if rest := entries[share:]:
            first = min(filter(None, (entry.delete_after for entry in rest)), default=None)
            soonest = f", from {format_time(first)} on" if first else ""
            lines.append(f"• {len(rest):,} {'more' if share else 'not listed here'}{soonest}")
    lines.append("")
    if news.at_risk and news.report and (others := news.report.spec.also_selected_by):
        lines.append(others_may_act(news, others))
    if news.at_risk:
        lines.append(advice)
    if news.entries and not news.owner:
        lines.append(f"The whole Report: cleaner report {news.key.arguments}")
    if news.link:  # It must come last, where `markup` leaves it alone.
        lines.append(f"Dashboard: {news.link}")
    return "\n".join(lines).rstrip()


def _shares(news: News, room: int) -> dict[Topic, int]:
    """Shares the lines evenly between topics, so that a thousand deletions cannot crowd out one warning."""
    shares = dict.fromkeys(news.topics, 0)
    for turn in range(MAX_LISTED):
        for topic, entries in news.topics.items():
            if room and turn < len(entries):
                shares[topic] += 1
                room -= 1
    return shares


def how_it_goes(entry: Entry) -> str:
    """The words after an entry's date, if it does not simply go by this Cleaner's conditions."""
    along = f", with {plain(str(entry.goes_with), 400)}" if entry.goes_with else ""
    other = f", by Cleaner {entry.deleted_by}" if entry.deleted_by else ""
    kept = f", since it is kept only until {format_time(entry.kept_until)}" if entry.kept_until else ""
    assumes, warning = entry.assumes, ""
    if assumes and not is_announced(entry) and (rest := beyond_own_warning(entry)) != assumes:
        assumes, warning = rest, ", after a new warning"
    return along + other + kept + warning + (f", if {plain(assumes, 200)}" if assumes else "")


def _line(news: News, topic: Topic, entry: Entry) -> str:
    line = f"• {plain(str(entry.resource), 400)}"
    if entry.owner and not news.owner:
        line += f" [owner {plain(entry.owner, 100)}{', who has no Secret for this notification' * news.stands_in}]"
    if topic in ("due", "coming", "done", "waiting", "postponed") and news.changes.get(
        entry.resource.key, CHANGED
    ) not in (
        news.verb,
        CHANGED,
    ):
        line += f", {news.changes[entry.resource.key]}"
    if entry.delete_after:
        line += f" at {format_time(entry.delete_after)}{how_it_goes(entry)}"
    elif entry.reason and entry.reason != news.done and not (topic == "due" and news.scan):
        line += f": {plain(entry.reason, 200)}"
    return f"{line} ({plain(entry.message, 120)})" if entry.message else line

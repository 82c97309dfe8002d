"""Writes the command with which a reader asks for more time."""

import shlex
from collections.abc import Callable
from datetime import datetime, timedelta
from math import ceil

from cleaner.api.catalog import NAMESPACE_KINDS, is_release
from cleaner.api.names import IGNORE_UNTIL
from cleaner.api.report import Entry
from cleaner.notify.markup import inert
from cleaner.notify.news import News
from cleaner.policy.markers import NAMESPACE_RIGHTS
from cleaner.store.history.items import target

MORE_TIME = timedelta(days=7)
MOST_COMMANDS = 5
_AIM = "To ask for more time"
_DAY = timedelta(days=1)


def command_for(news: News, entry: Entry) -> str | None:
    """Quoted for a POSIX shell. None for a name with control characters, which no terminal would take as they are."""
    ref = entry.resource
    place = [f"release/{ref.name}", *target(ref)[1:]] if is_release(ref) else target(ref)
    command = shlex.join(_words(news, entry, place))
    return command if command.isprintable() else None


def how_to_postpone(news: News) -> str:
    """One line, with the command for the object that is due first. It never offers a later one in its place."""
    first, count = min(news.at_risk, key=_urgency(news), default=None), len(news.at_risk)
    rights = _rights(news)
    if first and (command := _safe_command(news, first)):
        scope = f" for the first of these {count:,} objects only (each of the others needs its own command)"
        return f"{_AIM}{scope * (count > 1)}{rights}: {command}"
    pattern = " ".join(_words(news, first, ["KIND/NAME", "-n", "NAMESPACE"]))
    return f"{_AIM}{', run this for each object' * (count > 1)}{rights}: {pattern}"


def how_to_postpone_each(news: News) -> str | None:
    """A line for each object, the one that is due first at the top. None unless there are a few, and all have one."""
    if not 1 < len(news.at_risk) <= MOST_COMMANDS:
        return None
    commands = [_safe_command(news, entry) for entry in sorted(news.at_risk, key=_urgency(news))]
    heading = f"{_AIM}, run the command for each object that you need{_rights(news)}:"
    return "\n".join([heading, *filter(None, commands)]) if all(commands) else None


def needs_namespace_rights(news: News, entry: Entry) -> bool:
    """`cleaner keep` can do without the right to change a Namespace, but only a marker on it stops its Transform."""
    return entry.resource.group_kind in NAMESPACE_KINDS and not news.action.removes


def _rights(news: News) -> str:
    return f" ({NAMESPACE_RIGHTS})" * any(needs_namespace_rights(news, entry) for entry in news.at_risk)


def _urgency(news: News) -> Callable[[Entry], tuple[bool, datetime]]:
    """What is due or has failed goes in the next run. What waits without a date comes last."""
    return lambda entry: (entry.state == "Pending" and not entry.delete_after, entry.delete_after or news.now)


def _safe_command(news: News, entry: Entry) -> str | None:
    """Chats get look-alikes for some characters, and one of those in a quoted name could end the quotes."""
    command = command_for(news, entry)
    return command if command and "'" not in command and inert(command) == command else None


def _words(news: News, entry: Entry | None, place: list[str]) -> list[str]:
    end = max(news.now, (entry and entry.delete_after) or news.now) + MORE_TIME
    if news.action.removes:
        return ["cleaner", "keep", *place, "--for", f"{ceil((end - news.now) / _DAY)}d"]
    # The keep marker does not stop a Transform.
    return ["kubectl", "annotate", "--overwrite", *place, f"{IGNORE_UNTIL}={(end + _DAY).date().isoformat()}"]

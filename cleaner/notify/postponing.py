"""Writes the command with which a reader asks for more time."""

import shlex
from datetime import timedelta
from math import ceil

from cleaner.api.catalog import is_release
from cleaner.api.names import IGNORE_UNTIL
from cleaner.api.report import Entry
from cleaner.notify.markup import inert
from cleaner.notify.news import News

MORE_TIME = timedelta(days=7)
_DAY = timedelta(days=1)


def command_for(news: News, entry: Entry) -> str | None:
    """Quoted for a POSIX shell. None for a name with control characters, which no terminal would take as they are."""
    ref = entry.resource
    target = ".".join(filter(None, (ref.kind.lower(), ref.group_kind[0]))) + f"/{ref.name}"
    place = [f"release/{ref.name}" if is_release(ref) else target, *(["-n", ref.namespace] if ref.namespace else [])]
    command = shlex.join(_words(news, entry, place))
    return command if command.isprintable() else None


def how_to_postpone(news: News) -> str:
    """Gives the command for the most urgent object whose name every chat shows unchanged.

    Chats get look-alikes for some characters, and one of those in a quoted name could end the quotes.
    """
    aim = "To ask for more time"
    for entry in news.at_risk[:100]:
        if (command := command_for(news, entry)) and "'" not in command and inert(command) == command:
            return f"{aim}{', for example' * (len(news.at_risk) > 1)}: {command}"
    first = news.at_risk[0] if news.at_risk else None
    return f"{aim}: {' '.join(_words(news, first, ['KIND/NAME', '-n', 'NAMESPACE']))}"


def _words(news: News, entry: Entry | None, place: list[str]) -> list[str]:
    end = max(news.now, (entry and entry.delete_after) or news.now) + MORE_TIME
    if news.action.removes:
        return ["cleaner", "keep", *place, "--for", f"{ceil((end - news.now) / _DAY)}d"]
    # The keep marker does not stop a Transform.
    return ["kubectl", "annotate", "--overwrite", *place, f"{IGNORE_UNTIL}={(end + _DAY).date().isoformat()}"]

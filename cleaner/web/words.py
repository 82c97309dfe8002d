"""Formats values for the pages."""

import re
from datetime import UTC, datetime
from typing import Any

from flask import g, url_for
from markupsafe import Markup

from cleaner.api.objects import Ref
from cleaner.api.text import plain
from cleaner.api.times import format_duration

LONGEST_TEXT = 5000


def as_text(value: object) -> object:
    """Escapes control characters in all that a template prints. HTML escaping leaves those that reorder text."""
    if value is None:
        return ""
    return value if isinstance(value, Markup) else plain(str(value), LONGEST_TEXT)


def moment(time: datetime) -> str:
    time = time.astimezone(UTC)
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


def relative(time: datetime) -> str:
    span = re.sub(r"(?<=[a-z])(?=\d)", " ", format_duration(abs(time - g.now)))
    return f"in {span}" if time > g.now else f"{span} ago" if time < g.now else "just now"


def sentence(text: str) -> str:
    """Capitalises a message, which was written to follow "error: ". A field's name keeps its spelling."""
    first = text.partition(" ")[0]
    return (text[:1].upper() if first.isalpha() and first.islower() else text[:1]) + text[1:]


def object_url(endpoint: str, ref: Ref, **more: Any) -> str:
    return url_for(endpoint, **more, group=ref.group_kind[0], kind=ref.kind, namespace=ref.namespace, name=ref.name)

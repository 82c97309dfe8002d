"""Makes text from the cluster safe to show, so that it cannot control a terminal or forge a log line."""

import re

_STEERING = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, limit: int = 1000) -> str:
    """One line of at most `limit` characters, with control characters spelt out."""
    if not text.isprintable():
        text = _STEERING.sub(lambda found: " " if found[0] in "\n\r\t" else ascii(found[0])[1:-1], text)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"

"""Keeps names and messages from the cluster from becoming mentions, links or markup.

Each service is also told not to interpret the text, where it has a switch for that. None has one for everything.
"""

import re

# @name, <!channel>, <at>, [text](link), bare links and an Adaptive Card's {{DATE()}}.
_TRIGGERS = re.compile(r"@|<(?=\S)|\](?=[(\[])|:(?=//)|\{(?=\{)|\bwww(?=\.)", re.IGNORECASE)
_EMPHASIS = re.compile(r"[*`~]|\|(?=\|)|(?<![^\W_])_|_(?![^\W_])")
_LOOKALIKES = {"*": "\u2217", "`": "'", "~": "\u223c", "|": "\u2223", "_": "\uff3f"}


def defused(text: str, link: str | None = None) -> str:
    """Inserts a zero-width space into anything that a chat would turn into a mention or a link.

    `link` is the admin's own, and stays as it is at the end of the text.
    """
    body = text.removesuffix(link or "")
    return _TRIGGERS.sub("\\g<0>\u200b", body) + text[len(body) :]


def inert(text: str, link: str | None = None) -> str:
    """Also replaces markup characters with lookalikes, for a service whose escaping rules are unknown."""
    body = text.removesuffix(link or "")
    return _EMPHASIS.sub(lambda found: _LOOKALIKES[found[0]], defused(body)) + text[len(body) :]

"""Keeps Secrets' values out of a script's messages, errors and printed output.

Looking for the values and their pieces is not enough, since a script can re-encode them. So once a script has seen a
Secret, a word is let through only if it is known from somewhere else: the script's text, Lua's own messages, or the
parts of the objects that are not secret.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import orjson

from cleaner.api.objects import REDACTED, Obj, is_secret
from cleaner.api.text import plain
from cleaner.policy.secrecy import public_text, values_of
from cleaner.redaction import SHORTEST, Redactor

_TOKEN = re.compile(r"[\w+/]+=*")
_WORD = re.compile(r"[^\W\d_]{3,}")
_MIXED = re.compile(r"(?<!\d)\d+(?:[a-z]+\d+){2,}")
_DURATION = re.compile(r"(\d+w)?(\d+d)?(\d+h)?(\d+m)?\d+")
_PARTLY_HIDDEN = re.compile(rf"(?<!\w)\w*(?:{REDACTED}\w*)+")
_LUAS_WORDS = """
    redacted attempt index call concatenate compare perform arithmetic get length global local field method upvalue
    nil value values string number table boolean function thread true false with two bad argument expected got
    invalid malformed pattern missing ends unfinished capture option format order for sorting stack overflow assertion
    failed initial limit step must wrong arguments out range interval empty key yield from outside across metamethod
    boundary cannot resume dead coroutine the script defines not date available too many complex inf nan utc
    january february march april may june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday
"""
_YEARS = " ".join(map(str, range(2000, 2100)))  # Among many Secrets, any four digits are a piece of some value.


class OutputFilter:
    def __init__(self, objects: Sequence[Obj], script: str, also: Any = None) -> None:
        """`also` is whatever else the script was given."""
        self._objects, self._script, self._also = objects, script, also
        self._secrets = [obj for obj in objects if is_secret(obj)]
        self._public_pieces: dict[str, bool] = {}

    def __call__(self, text: str) -> str:
        """The text, fit for a Report or a log."""
        if self._secrets:
            text = _PARTLY_HIDDEN.sub(REDACTED, _TOKEN.sub(self._token, self._redactor.hide(text)))
        return plain(text)

    def _token(self, found: re.Match[str]) -> str:
        token = found[0]
        is_value = self._redactor.is_value(token) or self._redactor.is_value(token.rstrip("="))
        return token if not is_value and all(map(self._known, _words(token))) else REDACTED

    def _known(self, word: str) -> bool:
        return word in self._vocabulary or word in self._names or word in self._shown

    def _is_public(self, piece: str) -> bool:
        if piece not in self._public_pieces:
            self._public_pieces[piece] = piece in self._vocabulary or piece in self._public_text
        return self._public_pieces[piece]

    @cached_property
    def _redactor(self) -> Redactor:
        values = (value for secret in self._secrets for value in values_of(secret))
        return Redactor(values, piece=SHORTEST, pieces_of_long=len(self._secrets) == 1, public=self._is_public)

    @cached_property
    def _vocabulary(self) -> str:
        return f"{_LUAS_WORDS} {_YEARS} {self._script}".lower()

    @cached_property
    def _names(self) -> set[str]:
        """These are enough for most messages, which saves going through every object."""
        return _words(_json([[obj["metadata"]["name"], obj["metadata"].get("namespace")] for obj in self._objects]))

    @cached_property
    def _public_text(self) -> str:
        """Without the Events, in which a policy engine may have quoted a value."""
        return " ".join(public_text(obj) if is_secret(obj) else _json(obj) for obj in self._objects).lower()

    @cached_property
    def _shown(self) -> set[str]:
        managers = [obj["metadata"].get("managedFields") for obj in self._secrets]
        return _words(f"{self._public_text} {_json([self._also, managers])}")


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


def _words(text: str) -> set[str]:
    """The runs of letters, and the runs in which letters and digits take turns, as they do in a key."""
    text = re.sub(r"\\.", " ", text).lower()
    return {*_WORD.findall(text), *(run for run in _MIXED.findall(text) if not _DURATION.fullmatch(run))}

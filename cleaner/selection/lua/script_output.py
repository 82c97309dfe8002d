"""Keeps Secrets' values out of a script's messages, errors and printed output.

Looking for the values is not enough, since a script can cut, decode or re-encode them. So once a script has seen a
Secret, a word is let through only if it is known from somewhere else: the script's text, Lua's own messages, or the
parts of the objects that are not secret.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import orjson

from cleaner.api.names import LAST_APPLIED
from cleaner.api.objects import REDACTED, VALUE_FIELDS, Obj, is_secret, redacted
from cleaner.api.text import plain
from cleaner.redaction import Redactor, with_decoded

_TOKEN = re.compile(r"[\w+/]+=*")
_WORD = re.compile(r"[^\W\d_]{3,}")
_LUAS_WORDS = """
    redacted attempt index call concatenate compare perform arithmetic get length global local field method upvalue
    nil value values string number table boolean function thread true false with two bad argument expected got
    invalid malformed pattern missing ends unfinished capture option format order for sorting stack overflow assertion
    failed initial limit step must wrong arguments out range interval empty key yield from outside across metamethod
    boundary cannot resume dead coroutine the script defines not date available too many complex inf nan utc
    january february march april may june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday
"""


class OutputFilter:
    def __init__(self, objects: Sequence[Obj], script: str, also: Any = None) -> None:
        """`also` is whatever else the script was given."""
        self._objects, self._script, self._also = objects, script, also
        self._secrets = [obj for obj in objects if is_secret(obj)]

    def __call__(self, text: str) -> str:
        """The text, fit for a Report or a log."""
        if self._secrets:
            text = _TOKEN.sub(self._token, self._redactor.hide(text))
        return plain(text)

    def _token(self, found: re.Match[str]) -> str:
        token = found[0]
        is_value = not self._redactor.values.isdisjoint((token, token.rstrip("=")))
        return token if not is_value and all(map(self._known, _WORD.findall(token.lower()))) else REDACTED

    def _known(self, word: str) -> bool:
        return word in self._vocabulary or word in self._names or word in self._shown

    @cached_property
    def _redactor(self) -> Redactor:
        return Redactor(value for secret in self._secrets for value in _values(secret))

    @cached_property
    def _vocabulary(self) -> str:
        return f"{_LUAS_WORDS} {self._script}".lower()

    @cached_property
    def _names(self) -> set[str]:
        """These are enough for most messages, which saves going through every object."""
        return _words([[obj["metadata"]["name"], obj["metadata"].get("namespace")] for obj in self._objects])

    @cached_property
    def _shown(self) -> set[str]:
        words = _words(self._also)
        for obj in self._objects:
            words |= _words(redacted(obj))
        return words


def _words(value: Any) -> set[str]:
    return set(_WORD.findall(re.sub(r"\\.", " ", orjson.dumps(value).decode()).lower()))


def _values(secret: Obj) -> Iterator[str]:
    metadata = secret["metadata"]
    if applied := (metadata.get("annotations") or {}).get(LAST_APPLIED):
        yield applied
    maps = (secret[field] for field in VALUE_FIELDS if isinstance(secret.get(field), dict))
    for value in with_decoded(str(value) for values in maps for value in values.values()):
        # A ServiceAccount's token Secret holds its own namespace.
        if value.strip() not in (metadata["name"], metadata.get("namespace")):
            yield value

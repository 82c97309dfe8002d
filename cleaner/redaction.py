"""Finds and hides a Secret's values in text.

Scripts, servers and other tools repeat what they are given, often cut short and not always in the same spelling.
Whatever quotes such text uses this one Redactor, and chooses only which values to look for.
"""

import base64
import json
import re
import string
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from urllib.parse import quote

REDACTED = "<redacted>"
SHORTEST = 4  # A shorter value would be found in almost any text.
# A longer value is a file, not a password. Short pieces of it are ordinary words, and tell nothing.
LONG = 256
PIECE_OF_LONG = 12
_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_GO_ESCAPES = {ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&"}


def with_decoded(stored: Iterable[str]) -> Iterator[str]:
    """The values of a Secret's `data`, as stored and as the text that they stand for."""
    for value in stored:
        yield value
        with suppress(ValueError):
            yield base64.b64decode(value).decode(errors="replace")


def traceback_of(error: BaseException) -> str:
    """Says where an error and its causes were raised, without their messages, which can quote any value."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    parts = ("".join(traceback.format_tb(each.__traceback__)) + type(each).__name__ for each in reversed(chain))
    return "\n\nwhich led to:\n".join(parts)


def _spellings(value: str) -> Iterator[str]:
    text, data = value.strip(), value.encode(errors="replace")
    # Tools keep their copy of an object as JSON, and Go escapes more characters than others do.
    quoted = json.dumps(text, ensure_ascii=False)[1:-1]
    yield from (text, quoted, quoted.translate(_GO_ESCAPES), json.dumps(text)[1:-1], base64.b64encode(data).decode())


def _lower(text: str) -> str:
    """Unlike `str.lower`, it keeps every position in the text."""
    return text.translate(_LOWER_CASE)


class Redactor:
    def __init__(
        self,
        values: Iterable[str],
        *,
        shortest: int = SHORTEST,
        any_case: bool = False,
        piece: int = 8,
        pieces_of_long: bool = True,
        public: Callable[[str], bool] = lambda piece: False,
    ) -> None:
        """`hide` looks for whole values of at least `shortest` characters, and for any `piece` characters of one.

        `public` is asked about a piece, in lower case, and lets it through if it is known from somewhere else.
        Each text is searched for in all long values, so `pieces_of_long` suits only a few Secrets.
        """
        self._given, self._shortest, self._any_case = set(values), shortest, any_case
        self._piece, self._pieces_of_long, self._public = piece, pieces_of_long, public

    @cached_property
    def values(self) -> set[str]:
        return {spelt for value in self._given for spelt in _spellings(value)} - {""}

    def finds(self, text: str) -> bool:
        """Whether the text contains a value. A short value counts only as the whole text or in quotes."""
        parts = (value if len(value) >= self._shortest else f'"{value}"' for value in self.values)
        return text.strip() in self.values or any(part in text for part in parts)

    def is_value(self, text: str) -> bool:
        """Whether the text is one whole value, however short."""
        return text in self._short

    def hide(self, text: str) -> str:
        hidden = bytearray(len(text))
        for start, length in (*self._whole_values(text), *self._pieces(_lower(text))):
            hidden[start : start + length] = b"\1" * length
        spans = re.finditer(b"\0+|\1+", hidden)
        return "".join(REDACTED if hidden[span.start()] else text[span.start() : span.end()] for span in spans)

    def _whole_values(self, text: str) -> Iterator[tuple[int, int]]:
        text = _lower(text) if self._any_case else text
        for start in range(len(text)):
            candidates = self._by_start.get(text[start : start + self._shortest], ())
            yield from ((start, len(value)) for value in candidates if text.startswith(value, start))

    def _pieces(self, text: str) -> Iterator[tuple[int, int]]:
        for start in range(len(text) - self._piece + 1):
            if (piece := text[start : start + self._piece]) in self._short_pieces and not self._public(piece):
                yield start, self._piece
        if not (self._pieces_of_long and self._long):
            return
        half = PIECE_OF_LONG // 2
        # Every piece covers one of these halves, so most of the text needs one search for `half` characters.
        for block in range(0, len(text) - half + 1, half):
            if text[block : block + half].encode(errors="replace") in self._long_text:
                for start in range(max(0, block - half + 1), min(block, len(text) - PIECE_OF_LONG) + 1):
                    piece = text[start : start + PIECE_OF_LONG]
                    if piece.encode(errors="replace") in self._long_text and not self._public(piece):
                        yield start, PIECE_OF_LONG

    @cached_property
    def _short(self) -> set[str]:
        short = [value for value in self._given if len(value) <= LONG]
        in_urls = (quote(value.strip(), safe="", errors="replace") for value in short)
        return {*(spelt for value in short for spelt in _spellings(value)), *in_urls} - {""}

    @cached_property
    def _long(self) -> list[str]:
        """These need no other spellings, since the pieces between their escapes are found."""
        return [value.strip() for value in self._given if len(value) > LONG]

    @cached_property
    def _long_text(self) -> bytes:
        return "\0".join(self._long).encode(errors="replace").lower()

    @cached_property
    def _short_pieces(self) -> set[str]:
        size = self._piece
        return {value[at : at + size] for value in map(_lower, self._short) for at in range(len(value) - size + 1)}

    @cached_property
    def _by_start(self) -> dict[str, list[str]]:
        by_start = defaultdict(list)
        for value in (*self._short, *self._long):
            if len(value) >= self._shortest:
                folded = _lower(value) if self._any_case else value
                by_start[folded[: self._shortest]].append(folded)
        return by_start

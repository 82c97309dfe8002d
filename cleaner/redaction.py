"""Finds and hides a Secret's values in text.

Scripts, servers and other tools repeat what they are given, and not always in the same spelling. Whatever quotes such
text uses this one Redactor, and chooses only which values to look for.
"""

import base64
import json
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

REDACTED = "<redacted>"
SHORTEST = 4  # A shorter value would be found in almost any text.
_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # It keeps every position in the text.
_GO_ESCAPES = {ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&"}


def with_decoded(stored: Iterable[str]) -> Iterator[str]:
    """The values of a Secret's `data`, as stored and as the text that they stand for."""
    for value in stored:
        yield value
        with suppress(ValueError):
            yield base64.b64decode(value).decode(errors="replace")


def _spellings(value: str) -> Iterator[str]:
    text = value.strip()
    # Tools keep their copy of an object as JSON, and Go escapes more characters than others do.
    quoted = json.dumps(text, ensure_ascii=False)[1:-1]
    yield from (text, quoted, quoted.translate(_GO_ESCAPES), json.dumps(text)[1:-1])
    yield base64.b64encode(value.encode(errors="replace")).decode()


class Redactor:
    def __init__(self, values: Iterable[str], *, shortest: int = SHORTEST, any_case: bool = False) -> None:
        """`hide` passes over values that are shorter than `shortest`."""
        self._shortest, self._case = shortest, _LOWER_CASE if any_case else {}
        self.values = {spelt for value in values for spelt in _spellings(value)} - {""}
        self._by_start: dict[str, list[str]] = defaultdict(list)
        for value in self.values:
            if len(value) >= shortest:
                folded = value.translate(self._case) if any_case else value
                self._by_start[folded[:shortest]].append(folded)

    def finds(self, text: str) -> bool:
        """Whether the text contains a value. A short value counts only as the whole text or in quotes."""
        parts = (value if len(value) >= self._shortest else f'"{value}"' for value in self.values)
        return text.strip() in self.values or any(part in text for part in parts)

    def hide(self, text: str) -> str:
        folded, position, pieces = text.translate(self._case), 0, []
        while position < len(text):
            candidates = self._by_start.get(folded[position : position + self._shortest], ())
            length = max((len(value) for value in candidates if folded.startswith(value, position)), default=0)
            pieces.append(REDACTED if length else text[position])
            position += length or 1
        return "".join(pieces)

"""What became of each object in a restore, and the counts that are printed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from cleaner.api.objects import Obj, Ref
from cleaner.api.text import counted

Code = Literal["Failed", "Partly", "LeftOut", "Remade", "Untouched", "Restored"]
# How each is counted beside those that were restored. What needs a look comes first.
CODES: dict[Code, str] = {
    "Failed": "not restored",
    "Partly": "only partly restored",
    "LeftOut": "left out",
    "Remade": "made again by a controller",
    "Untouched": "in no need of it",
    "Restored": "restored",
}


@dataclass(frozen=True)
class Done:
    """What was done about one object. `live` is the object afterwards, if it is one that we wrote."""

    code: Code
    words: str
    live: Obj | None = None


def written(words: str, live: Obj | None, notes: Sequence[str] = (), missing: Sequence[str | None] = ()) -> Done:
    """An object that we wrote. `missing` says what did not come back with it."""
    return Done("Partly" if any(missing) else "Restored", "; ".join(filter(None, [words, *notes, *missing])), live)


@dataclass(frozen=True)
class Restored:
    ref: Ref
    code: Code
    words: str
    run: datetime
    ignored_until: datetime | None = None

    @property
    def ok(self) -> bool:
        return self.code not in ("Failed", "Partly")


def headline(results: Sequence[Restored], *, dry_run: bool = False) -> str:
    restored = sum(result.code == "Restored" for result in results)
    return f"{restored:,} of {counted(len(results), 'object')} {'would be ' * dry_run}restored"


def the_rest(results: Sequence[Restored]) -> str:
    """Counts the objects that `headline` does not."""
    counts = Counter[Code](result.code for result in results if result.code != "Restored")
    return ", ".join(f"{counts[code]:,} {words}" for code, words in CODES.items() if counts[code])


def protected_until(results: Sequence[Restored], now: datetime) -> datetime | None:
    """When the first ignore-until marker ends. None if there is none, or one has ended: it was restored long ago."""
    first = min(filter(None, (result.ignored_until for result in results)), default=None)
    return first if first and first > now else None

"""Follows the results of age() through one evaluation of an expression, to learn when its answer can change.

JMESPath has no operators for arithmetic, so an age nearly always ends in a comparison, which changes at a known time.
"""

from datetime import datetime, timedelta
from math import ceil, floor
from typing import Any

# These hand on one of their arguments as it is, or do not look at its value.
_HANDING_ON = frozenset({"not_null", "reverse", "length", "type", "to_array", "values", "keys", "merge", "map"})
_CHOOSING = frozenset(
    {"min", "max", "sort", "min_by", "max_by", "sort_by"}
)  # All ages grow alike, so their order stays.
_MIRRORED = {"gt": "lt", "lt": "gt", "gte": "lte", "lte": "gte"}
_FURTHEST = timedelta(days=365 * 200).total_seconds()


class Clock:
    def __init__(self, now: datetime) -> None:
        self.now = now
        self.changes: datetime | None = None
        self.foreseeable = True  # False once an age has been used in another way, as by floor() or sum().
        self.ages: dict[int, float] = {}  # By identity. Holding them keeps their ids from being used again.

    def start(self) -> None:
        self.changes, self.ages = None, {}

    def age(self, since: datetime) -> float:
        seconds = (self.now - since).total_seconds()
        self.ages[id(seconds)] = seconds
        return seconds

    def passed_to(self, function: str, arguments: list[Any]) -> None:
        values = (value for given in arguments for value in (given if isinstance(given, list) else [given]))
        are_ages = [id(value) in self.ages for value in values]
        if any(are_ages) and function not in _HANDING_ON and not (function in _CHOOSING and all(are_ages)):
            self.foreseeable = False

    def compared(self, left: Any, operator: str, right: Any) -> None:
        if id(right) in self.ages:
            left, operator, right = right, _MIRRORED.get(operator, operator), left
        if id(left) not in self.ages or id(right) in self.ages or not isinstance(right, int | float):
            return
        gap = right - left
        if not 0 <= gap < _FURTHEST or (gap == 0 and operator in ("gte", "lt")):
            return
        # Runs judge at whole seconds.
        seconds = floor(gap) + 1 if gap == 0 or operator in ("gt", "lte") else ceil(gap)
        time = self.now + timedelta(seconds=seconds)
        self.changes = min(time, self.changes or time)

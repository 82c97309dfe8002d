"""Bounds the work and the memory of one evaluation of an expression.

`[@, @]` makes a value twice as large in one step, since both items are the same object. So whatever walks a value pays
for its whole size first, and the counting itself stops when the budget is spent.
"""

from typing import Any

MOST_STEPS = 1_000_000  # A step is one part of the expression, one item, or CHARACTERS of text.
CHARACTERS = 32
# These look at no more than their arguments' items.
_SHALLOW = frozenset({"length", "type", "not_null", "to_array", "keys", "values", "merge", "map"})


class OverBudget(Exception):
    pass


class Budget:
    def __init__(self) -> None:
        self.left = MOST_STEPS

    def start(self) -> None:
        self.left = MOST_STEPS

    def pay(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise OverBudget

    def pay_for_all_of(self, value: Any) -> None:
        waiting = [value]
        while waiting:
            value = waiting.pop()
            if isinstance(value, str):
                self.pay(len(value) // CHARACTERS)
            elif isinstance(value, list | dict):
                self.pay(len(value))
                waiting += value
                if isinstance(value, dict):
                    waiting += value.values()
            elif isinstance(value, int):
                self.pay(value.bit_length() // CHARACTERS)  # to_number() reads thousands of digits.

    def pay_for_call(self, function: str, arguments: list[Any]) -> None:
        if function in _SHALLOW or function.endswith("_by"):
            self.pay(sum(len(one) for one in arguments if isinstance(one, list | dict)))
            return
        self.pay_for_all_of(arguments)
        if function == "join" and len(arguments) == 2 and all(isinstance(one, str | list) for one in arguments):
            self.pay(len(arguments[0]) * len(arguments[1]) // CHARACTERS)

"""Parses and formats Kubernetes quantities, such as 500m, 10 or 1.5Gi.

The Kubernetes client has a parser too. It is not used, because importing it would slow `validate`, and because it
accepts text that the API server refuses, such as NaN and 1_000. A test checks that both give the same values.
"""

import re
from decimal import Decimal

_BINARY = {f"{letter}i": Decimal(1024) ** power for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {letter: Decimal(1000) ** power for power, letter in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)}
_FACTORS = _BINARY | _DECIMAL
_NUMBER = r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})"
_QUANTITY = re.compile(rf"({_NUMBER})(?:([eE][-+]?[0-9]{{1,2}})|({'|'.join(_FACTORS)}))")


def is_quantity(text: str) -> bool:
    return _QUANTITY.fullmatch(text) is not None


def parse_quantity(text: str) -> Decimal:
    found = _QUANTITY.fullmatch(text)
    if found is None:
        raise ValueError(f"{text!r} is not a quantity; write one such as 500m, 2, 10G or 1.5Gi")
    return Decimal(found[1] + (found[2] or "")) * _FACTORS[found[3] or ""]


def canonical_quantity(text: str) -> str | None:
    """Formats it as the API server does: 1536Mi for 1.5Gi, 500m for 0.5. None if it has an exponent or is invalid."""
    found = _QUANTITY.fullmatch(text)
    if found is None or found[2]:
        return None
    amount = parse_quantity(text)
    is_binary = found[3] in _BINARY and abs(amount) >= 1024 and amount == int(amount)
    for unit, factor in reversed(({"": Decimal(1)} | _BINARY if is_binary else _DECIMAL).items()):
        if (count := amount / factor) == int(count):
            return f"{int(count)}{unit}" if amount else "0"
    return None


def bytes_in(value: object) -> int:
    """The size that a field gives, or 0 if it is missing, negative or no quantity."""
    return max(0, int(parse_quantity(str(value)))) if is_quantity(str(value)) else 0


def parse_size(text: str) -> int:
    """Reads a limit in bytes. A small one is refused, since 64m is 0.064 bytes and a bare 64 is no budget."""
    if (size := bytes_in(text)) < 1024:
        raise ValueError(f"{text!r} is not a size of 1Ki or more; write one such as 64Mi or 1Gi")
    return size


def format_quantity(size: int) -> str:
    unit, factor = next(((unit, factor) for unit, factor in reversed(_BINARY.items()) if size >= factor), ("", 1))
    return f"{size / int(factor):.1f}".removesuffix(".0") + unit

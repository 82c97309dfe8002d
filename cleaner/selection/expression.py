"""Evaluates JMESPath, with the added functions age(), duration(), quantity() and regex_match()."""

from datetime import datetime
from functools import lru_cache
from typing import Any

import jmespath
import re2
from jmespath import exceptions, functions
from jmespath.visitor import TreeInterpreter

from cleaner.api.objects import Obj, is_secret
from cleaner.api.quantity import parse_quantity
from cleaner.api.text import plain
from cleaner.api.times import parse_duration, parse_time, server_time
from cleaner.selection.clock import Clock
from cleaner.selection.expression_budget import MOST_STEPS, Budget, OverBudget
from cleaner.selection.ordering import ADVICE, ORDER_OPERATORS, gives_number, is_misordered

MAX_LENGTH = 20_000
Node = dict[str, Any]


class ExpressionError(Exception):
    pass


class TooCostly(ExpressionError):
    pass


@lru_cache(256)
def compile_pattern(pattern: str) -> Any:
    """RE2 takes linear time, so no pattern can stall a run."""
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode() if isinstance(error.args[0], bytes) else error.args[0]
        raise ValueError(f"{pattern!r} is not a regular expression in RE2 syntax: {cause}") from None


@lru_cache(256)
def _seconds(text: str) -> float:
    return parse_duration(text).total_seconds()


def _check_order(values: list[Any], what: str) -> None:
    if is_misordered(values):
        raise ExpressionError(f"{what} is given an amount as text, where '8' is more than '50'; {ADVICE}")


class Functions(functions.Functions):
    def __init__(self, clock: Clock, budget: Budget) -> None:
        self._clock, self._budget = clock, budget

    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        self._budget.pay_for_call(function_name, resolved_args)
        if self._clock.ages:
            self._clock.passed_to(function_name, resolved_args)
        result = super().call_function(function_name, resolved_args)  # This checks the arguments' types.
        if function_name in ("sort", "min", "max"):
            _check_order(resolved_args[0], f"{function_name}()")
        elif function_name in ("sort_by", "min_by", "max_by"):
            items, key = resolved_args
            self._budget.pay_for_all_of(keys := [key.visit(key.expression, item) for item in items])
            _check_order(keys, f"{function_name}()")
        return result

    @functions.signature({"types": ["string", "number"]})
    def _func_quantity(self, value: str | float) -> float:
        if not isinstance(value, str):
            return value
        amount = parse_quantity(value)
        return int(amount) if amount == int(amount) else float(amount)

    @functions.signature({"types": ["string"]})
    def _func_age(self, text: str) -> float:
        time = server_time(text) if text.endswith("Z") else None
        return self._clock.age(time or parse_time(text))

    @functions.signature({"types": ["string"]})
    def _func_duration(self, text: str) -> float:
        return _seconds(text)

    @functions.signature({"types": ["string"]}, {"types": ["string"]})
    def _func_regex_match(self, pattern: str, text: str) -> bool:
        return compile_pattern(pattern).search(text) is not None


class _Interpreter(TreeInterpreter):
    def __init__(self, clock: Clock, budget: Budget) -> None:
        super().__init__(jmespath.Options(custom_functions=Functions(clock, budget)))
        self._clock, self._budget = clock, budget
        self._visitors = {
            name.removeprefix("visit_"): getattr(self, name) for name in dir(self) if name.startswith("visit_")
        }

    def visit(self, node: Any, value: Any) -> Any:
        budget = self._budget
        budget.left -= 1  # Without a call, since every step comes through here.
        if budget.left < 0:
            raise OverBudget
        return self._visitors[node["type"]](node, value)

    def visit_flatten(self, node: Any, value: Any) -> Any:
        if not isinstance(base := self.visit(node["children"][0], value), list):
            return None
        self._budget.pay(len(base) + sum(len(item) for item in base if isinstance(item, list)))
        return [one for item in base for one in (item if isinstance(item, list) else (item,))]

    def visit_comparator(self, node: Any, value: Any) -> Any:
        by_order = node["value"] in ORDER_OPERATORS
        left, right = operands = [self.visit(child, value) for child in node["children"]]
        if isinstance(left, list | dict) and type(left) is type(right):
            self._budget.pay_for_all_of(min(operands, key=len))  # Of different lengths, neither is walked.
        elif isinstance(left, str) and isinstance(right, str) and len(left) + len(right) > 1000:
            self._budget.pay_for_all_of(operands if by_order else min(operands, key=len))
        if self._clock.ages:
            self._clock.compared(left, node["value"], right)
        if not by_order:
            if (isinstance(left, str) or isinstance(right, str)) and any(map(gives_number, node["children"])):
                raise ExpressionError(f"a comparison is given text and a number, which are never equal; {ADVICE}")
            return self.COMPARATOR_FUNC[node["value"]](left, right)
        if not all(isinstance(one, str | int | float) and not isinstance(one, bool) for one in operands):
            return None
        _check_order(operands, "a comparison")
        return self.COMPARATOR_FUNC[node["value"]](left, right)


def parse(text: str) -> Node:
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"is longer than {MAX_LENGTH:,} characters; split it over several selectors")
    try:
        return dict(jmespath.compile(text).parsed)
    except RecursionError:
        raise ExpressionError("is nested too deeply; simplify it") from None
    except exceptions.IncompleteExpressionError:
        raise ExpressionError("is not JMESPath: it ends too early") from None
    except exceptions.ParseError as error:
        position = getattr(error, "lexer_position", error.lex_position)
        raise ExpressionError(
            f"is not JMESPath: cannot read {text[position : position + 20]!r} at character {position + 1}; "
            "write text as 'text', numbers as `0`, keys with - . or / in double quotes, and use == && || !"
        ) from None
    except ValueError as error:
        raise ExpressionError(f"is not JMESPath: {error}") from None


def _builds_values(tree: Node) -> bool:
    """Whether its result can be larger than the object."""
    nodes = [tree]
    for node in nodes:
        nodes += (child for child in node["children"] if isinstance(child, dict))
    return any(node["type"].startswith(("multi_select", "function")) for node in nodes)


class Expression:
    def __init__(self, text: str, now: datetime) -> None:
        self.tree = parse(text)
        self.clock = Clock(now)
        self._budget = Budget()
        self._interpreter: Any = _Interpreter(self.clock, self._budget)
        self._builds = _builds_values(self.tree)

    def __call__(self, obj: Obj) -> Any:
        self.clock.start()
        self._budget.start()
        try:
            result = self._interpreter.visit(self.tree, obj)
            if self._builds and isinstance(result, list | dict):
                self._budget.pay_for_all_of(result)  # The caller may walk it.
            return result
        except OverBudget:
            raise TooCostly(
                f"stopped at the limit of {MOST_STEPS:,} steps for one object; look for what doubles or repeats a value"
            ) from None
        except exceptions.JMESPathTypeError as error:
            example = (
                "quantity(x) > quantity('1Gi')" if error.function_name == "quantity" else "age(x) > duration('1d')"
            )
            hint = f"; test for the field first, as in x && {example}" * (error.actual_type == "null")
            wanted = " or ".join(error.expected_types)
            raise ExpressionError(f"{error.function_name}() needs {wanted} but got {error.actual_type}{hint}") from None
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            # These messages quote the value, which must not be shown for a Secret.
            raise ExpressionError(
                "a value cannot be used that way" if is_secret(obj) else plain(str(error), 300)
            ) from None

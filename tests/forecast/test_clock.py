"""An expression says when its answer changes. Here it is asked at every second instead."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cleaner.api.times import format_time
from cleaner.selection.expression import Expression
from tests.support.build import NOW

AGES = st.sampled_from(["age(a)", "age(b)", "max([age(a), age(b)])", "(age(a) || age(b))", "min(map(&age(@), [a, b]))"])
SIDES = st.one_of(AGES, st.sampled_from(["`4`", "`7.5`", "duration('11s')", "`-3`"]))
COMPARISONS = st.tuples(SIDES, st.sampled_from(["<", "<=", ">", ">=", "==", "!="]), SIDES).map(" ".join)
EXPRESSIONS = st.recursive(
    COMPARISONS,
    lambda inner: st.tuples(inner, st.sampled_from(["&&", "||", "&& !"]), inner).map(
        lambda t: f"({t[0]}) {t[1]}({t[2]})"
    ),
    max_leaves=3,
)


def at(seconds):
    return NOW + timedelta(seconds=seconds)


@given(EXPRESSIONS, st.integers(-5, 5), st.integers(-5, 5))
def test_the_answer_stays_the_same_until_the_time_that_is_named(text, a, b):
    obj, expression = {"a": format_time(at(a)), "b": format_time(at(b))}, Expression(text, NOW)
    answer, changes = None, NOW
    for time in map(at, range(25)):
        expression.clock.now = time
        found = expression(obj)
        if changes and time >= changes:
            answer, changes = found, expression.clock.changes
        assert found == answer
    assert (changes, expression.clock.foreseeable) == (None, True)


@pytest.mark.parametrize("text", ["floor(age(a)) > `3`", "age(a) | abs(@) > `3`", "max([age(a), `2`]) > `3`"])
def test_arithmetic_on_an_age_is_not_foreseen(text):
    expression = Expression(text, NOW)
    expression({"a": format_time(NOW)})
    assert not expression.clock.foreseeable

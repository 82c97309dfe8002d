"""Tests parsing and formatting Kubernetes quantities."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kubernetes.utils import parse_quantity as clients_parser

from cleaner.api.quantity import bytes_in, format_quantity, is_quantity, parse_quantity

SUFFIXES = ["", *"numkMGTPE", *(f"{letter}i" for letter in "KMGTPE"), "e3", "E-2", "e+12"]


@given(st.from_regex(r"[-+]?([0-9]{1,6}(\.[0-9]{0,4})?|\.[0-9]{1,4})", fullmatch=True), st.sampled_from(SUFFIXES))
def test_values_agree_with_the_kubernetes_client(number, suffix):
    assert parse_quantity(number + suffix) == pytest.approx(clients_parser(number + suffix), rel=Decimal("1e-20"))


@pytest.mark.parametrize("text", ["", "Gi", "5GB", "5gi", "5K", "5 Gi", "NaN", "1_000", "1e3Gi", "1.2.3", "2027-01-01"])
def test_other_text_is_refused(text):
    assert not is_quantity(text)
    with pytest.raises(ValueError, match="is not a quantity"):
        parse_quantity(text)


@pytest.mark.parametrize(
    ("written", "shown"),
    [("10Gi", "10Gi"), ("1536Mi", "1.5Gi"), ("2T", "1.8Ti"), ("1e3", "1000"), (2048, "2Ki"), ("1E", "888.2Pi")],
)
def test_sizes_are_read_and_shown_as_kubernetes_writes_them(written, shown):
    assert format_quantity(bytes_in(written)) == shown


@pytest.mark.parametrize("written", [None, "lots", "-1Gi", "1e999999", {}])
def test_what_is_no_size_holds_nothing(written):
    assert bytes_in(written) == 0

"""Tests that the public interface of commit c3aa9fc is still there, and that nothing in it has become required."""

import pytest

from tests.released import surface
from tests.released.replay import RELEASE

RELEASED = (RELEASE / "surface.txt").read_text().splitlines()


def check(area, lines):
    now, released = set(lines), {line for line in RELEASED if line.startswith(f"{area} ")}
    owners = {line.split()[1] for line in released}
    gone = {line for line in released - now if not line.endswith(" required")}
    demanded = {line for line in now - released if line.endswith(" required") and line.split()[1] in owners}
    assert released
    assert {"gone": sorted(gone), "newly required": sorted(demanded)} == {"gone": [], "newly required": []}


@pytest.mark.parametrize(
    ("area", "lines"),
    [("api", surface.api), ("command", surface.commands), ("crd", surface.resources), ("chart", surface.chart)],
)
def test_names_fields_flags_and_values_stay(area, lines):
    check(area, lines())


def test_dashboard_routes_stay(world):
    check("route", surface.routes(world))


def test_operator_paths_and_metrics_stay(world):
    check("operator", surface.operator(world))

"""Starts a real operator process for the tests here."""

import pytest

from tests.support.world import World


@pytest.fixture(scope="module")
def operator(plane, tmp_path_factory):
    """One operator process for all tests of a module."""
    with World(plane, tmp_path_factory.mktemp("operator")) as world:
        yield world.operator()

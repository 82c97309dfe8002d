"""Gives tests what the last release stored."""

import pytest

from tests.released.replay import Replay


@pytest.fixture
def replay(world):
    return Replay(world)

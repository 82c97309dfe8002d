import pytest

from tests.released.replay import Replay


@pytest.fixture
def replay(world):
    return Replay(world)

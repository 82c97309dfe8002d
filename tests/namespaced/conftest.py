"""Two teams, each with a namespace of its own."""

import pytest

from tests.support.namespaced import Team


@pytest.fixture
def team(plane, tmp_path):
    with Team(plane, tmp_path) as team:
        yield team


@pytest.fixture
def other(plane, tmp_path):
    with Team(plane, tmp_path) as team:
        yield team

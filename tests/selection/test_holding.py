"""Tests how the limit on held matches follows the memory limit."""

from math import inf

import pytest

from cleaner.selection.holding import VARIABLE, most_mib


@pytest.mark.parametrize(
    ("limit", "aggregated", "transform"),
    [(None, 64, inf), ("max\n", 64, inf), (f"{1 << 29}\n", 64, 64), (f"{1 << 32}\n", 256, 256)],
)
def test_the_limit_grows_with_the_containers_memory(tmp_path, monkeypatch, limit, aggregated, transform):
    monkeypatch.delenv(VARIABLE, raising=False)
    if limit:
        (tmp_path / "memory.max").write_text(limit)
    assert [most_mib(tmp_path / "memory.max", aggregated=each) for each in (True, False)] == [aggregated, transform]

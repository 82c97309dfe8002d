"""No page of a list has more than a fixed number of bytes, wherever its large objects are."""

import pytest

from cleaner.api.catalog import built_in
from cleaner.kube import cluster, page_sizes, read_ahead
from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Target

CONFIG_MAP = built_in().find("", "ConfigMap")
LARGE = 150_000  # The API server compresses an answer from 128 KiB on.


@pytest.fixture
def reader(world, monkeypatch):
    monkeypatch.setattr(page_sizes, "MOST_BYTES", 3 * LARGE)
    monkeypatch.setattr(cluster, "PAGE_SIZE", 16)
    reader, world.requests = connect(Target(str(world.plane.kubeconfig))), []
    reader.connection.observe = lambda method, code: world.requests.append(method)
    assert "gzip" in reader.connection.credentials.accept_encoding
    return reader


@pytest.mark.parametrize("small_first", [0, 20])
def test_large_objects_come_in_short_pages_each_once(world, reader, small_first):
    names = [world.config_map(f"a{n:02}")["metadata"]["name"] for n in range(small_first)]
    names += [world.config_map(f"b{n}", data={"a": "x" * LARGE})["metadata"]["name"] for n in range(8)]
    pages = list(reader.pages(CONFIG_MAP, world.name))
    assert [obj["metadata"]["name"] for page in pages for obj in page if "labels" in obj["metadata"]] == names
    assert max(sum("a" in obj.get("data", ()) for obj in page) for page in pages) <= 2


def test_object_that_is_larger_than_a_page_is_still_read(world, reader):
    world.config_map("huge", data={"a": "x" * 4 * LARGE})
    assert "huge" in [obj["metadata"]["name"] for page in reader.pages(CONFIG_MAP, world.name) for obj in page]


def test_ordinary_list_takes_one_request_for_each_full_page(world, reader):
    for number in range(20):
        world.config_map(f"a{number}")
    assert len(list(reader.pages(CONFIG_MAP, world.name))) == len(world.requests) == 2


def test_reading_ahead_stops_at_its_limit_and_leaves_the_rest(monkeypatch):
    monkeypatch.setattr(read_ahead, "MOST_BYTES", 30)
    pages = [[{"name": str(number)}] for number in range(9)]
    rest = iter(pages)
    packed = read_ahead.read_ahead(rest)
    assert not packed.complete and len(packed.pages) == 2 and [*packed, *rest] == pages

"""The history's limits and its archive. They concern every Cleaner's records, so these tests have their own cluster."""

import json
import secrets
from datetime import timedelta

import pytest

from cleaner.api.catalog import CRD
from cleaner.api.crds import crds
from cleaner.api.errors import CleanerError
from cleaner.api.times import utc_now
from cleaner.explain import explain
from cleaner.operator.history_keeper import HistoryKeeper
from cleaner.policy.key import CleanerKey
from cleaner.restore import Restoration
from cleaner.sandbox.control_plane import ControlPlane
from cleaner.store.backup.places import place_at
from cleaner.store.history import chunks
from cleaner.store.history.ledger import Limits
from cleaner.store.history.search import Query, search
from cleaner.store.history.upkeep import Upkeep
from tests.support.history import deletion, store
from tests.support.world import World

DAY = timedelta(days=1)
BUSY, QUIET = CleanerKey.named("busy"), CleanerKey("team", "busy")


@pytest.fixture(scope="module")
def own_plane():
    with ControlPlane(controllers=None) as plane:
        plane.install_crds(crds()[:2])
        yield plane


@pytest.fixture
def world(own_plane, tmp_path):
    with World(own_plane, tmp_path) as world:
        yield world


@pytest.fixture
def cluster(own_plane):
    if not own_plane.cluster.get(CRD, None, crds()[2]["metadata"]["name"]):
        own_plane.install_crds(crds()[2:])
    own_plane.cluster.connection.request(
        "DELETE", "/apis/apps.projectsveltos.io/v1alpha1/historychunks", own_plane.cluster.request_policy
    )
    return own_plane.cluster


def names(cluster, key=None):
    return [record.resource.name for record in search(cluster, Query(key), utc_now()).records]


def figures(cluster, upkeep):
    keeper = HistoryKeeper(cluster, upkeep, lambda: True)
    keeper.tend()
    samples = (sample for family in keeper.collect() for sample in family.samples)
    return {sample.name.removeprefix("k8s_cleaner_history_"): sample.value for sample in samples}


def test_without_the_crd_everything_works_and_says_that_nothing_is_recorded(world):
    """It comes first, since the others install the CRD."""
    obj = world.config_map("old")
    world.cleaner(rollback={"storage": "Report"})
    outcome = world.run()
    assert not world.exists(obj) and not outcome.failure
    assert "nothing is recorded" in world.status()["warnings"][0]

    restoration = Restoration(world.cluster, world.key, world.now)
    assert [result.code for result in restoration.carry_out()] == ["Restored"]
    assert "not recorded" in restoration.warnings[0]
    assert "check its name" not in explain(world.cluster, world.kind_of(obj), world.name, "other", world.now).answer
    assert figures(world.cluster, Upkeep()) == {"up": 0}
    with pytest.raises(CleanerError, match="cleaner crds"):
        names(world.cluster)


def test_small_runs_share_a_chunk_and_records_expire_after_90_days(cluster):
    now = utc_now()
    for name, age in (("old", 91 * DAY), ("a", 89 * DAY), ("b", 89 * DAY - timedelta(hours=1))):
        store(cluster, BUSY, now - age, [deletion(name)])
    store(cluster, QUIET, now, [deletion("of a team")])
    assert len(chunks.heads(cluster, BUSY)) == 2
    tended = Upkeep().tend(cluster, now)
    assert (names(cluster, BUSY), names(cluster, QUIET)) == (["a", "b"], ["of a team"])
    assert (tended.records, tended.ledger.dropped, tended.warnings) == (3, 0, [])


def test_a_full_history_drops_the_oldest_of_the_largest_cleaner_and_says_so(cluster, world):
    now = utc_now()
    store(cluster, QUIET, now - 50 * DAY, [deletion("rare")])
    for day in range(5, 0, -1):
        store(cluster, BUSY, now - day * DAY, [deletion(f"day-{day}", message=secrets.token_hex(4000))])

    found = figures(cluster, Upkeep(Limits(max_bytes=20_000)))

    assert names(cluster) == ["rare", "day-2", "day-1"]
    assert found["dropped_records_total"] == 3 and found["bytes"] <= found["max_bytes"] == 20_000
    assert "3 records" in search(cluster, Query(), now).warnings[0]
    assert search(cluster, Query(since=now - 2 * DAY), now).warnings == []
    obj = world.config_map("old")
    world.cleaner()
    assert "--history-max-size" in world.run().warnings[0]
    assert "check its name" not in explain(cluster, world.kind_of(obj), "shop", "day-5", now).answer
    # A command goes by the operator's limit.
    store(cluster, BUSY, now, [deletion("today", message=secrets.token_hex(4000))])
    assert Upkeep().tend(cluster, now).dropped == 1


def test_the_archive_gets_each_record_once_and_none_expires_before_that(cluster, tmp_path):
    now, folder = utc_now(), tmp_path / "archive"
    upkeep = Upkeep(Limits(archived=True), place_at(str(folder)))
    store(cluster, BUSY, now - 100 * DAY, [deletion("old")])
    store(cluster, BUSY, now, [deletion("a")])

    assert figures(cluster, upkeep)["archive_failing"] == 1
    Upkeep().tend(cluster, now)
    assert names(cluster) == ["old", "a"]

    folder.mkdir()
    upkeep.tend(cluster, now)
    store(cluster, BUSY, now, [deletion("b")])
    assert figures(cluster, upkeep)["archive_failing"] == 0
    lines = [json.loads(line) for file in folder.rglob("*.jsonl") for line in file.read_text().splitlines()]
    assert sorted(line["resource"]["name"] for line in lines) == ["a", "b", "old"]
    assert {(line["format"], line["cleaner"]) for line in lines} == {(1, "busy")}
    assert names(cluster) == ["a", "b"]


def test_10000_records_take_a_few_writes_and_a_huge_cascade_still_fits(cluster, monkeypatch):
    requests = []
    monkeypatch.setattr(cluster.connection, "observe", lambda method, code: requests.append(method))
    store(cluster, BUSY, utc_now(), [deletion(f"c-{number}") for number in range(10_000)])
    assert len(requests) <= 12 and len(names(cluster)) == 10_000

    along = [deletion(secrets.token_hex(100))["resource"] for _ in range(12_000)]
    store(cluster, QUIET, utc_now(), [deletion("owner", goesWith=along, goesWithCount=len(along))])
    (record,) = search(cluster, Query(QUIET), utc_now()).records
    assert 1000 < len(record.fields["goesWith"]) < record.fields["goesWithCount"] == 12_000


def test_a_damaged_or_newer_chunk_hides_no_other(cluster):
    now = utc_now()
    for day, name in enumerate(("whole", "newer", "damaged")):
        store(cluster, BUSY, now - 2 * day * DAY, [deletion(name)])
    for head, path, value in zip(chunks.heads(cluster), ("batches/0/data", "format"), ("AAAA", 2), strict=False):
        cluster.patch(chunks.HISTORY_CHUNK, None, head.name, [{"op": "add", "path": f"/spec/{path}", "value": value}])
    assert names(cluster) == ["whole"] and len(search(cluster, Query(), now).warnings) == 2

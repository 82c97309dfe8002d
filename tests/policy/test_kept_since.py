"""Tests since when an entry is Kept, by which marker, and the lists of what has been kept longest."""

from datetime import timedelta

from cleaner.api.names import KEEP, KEEP_UNTIL
from cleaner.api.times import format_time
from cleaner.kube.manifests import Manifests
from cleaner.policy.kept_since import kept_longest
from cleaner.scan import scan
from cleaner.validation import load_cleaner
from cleaner.web.app import create_app
from cleaner.web.settings import Settings
from tests.support.build import NOW, cleaner_manifest, manifest
from tests.support.pages import link, listed, text
from tests.support.teams import admin

DAY = timedelta(days=1)


def run(day, previous, *, kept=True):
    obj = manifest(
        "ConfigMap", "a", namespace="shop", annotations={KEEP: "true"} if kept else None, metadata={"uid": "1"}
    )
    return scan(load_cleaner(cleaner_manifest()), Manifests([obj]), NOW + day * DAY, previous=previous).report


def test_the_count_goes_on_while_it_is_kept_and_starts_again_after_that():
    second = run(1, run(0, None))
    assert (second.entries[0].kept_since, second.entries[0].kept_earlier) == (NOW, None)
    free = run(2, second, kept=False)
    assert free.entries[0].kept_since is None and kept_longest([("test", free)]) == []
    assert run(3, free).entries[0].kept_since == NOW + 3 * DAY


def test_a_report_without_the_time_gives_a_lower_bound_that_stays_one():
    old = run(0, None)
    old.entries[0].kept_since = old.entries[0].kept_by = None
    assert kept_longest([("test", old)])[0].since == (NOW, True)
    assert kept_longest([("test", run(2, run(1, old)))])[0].since == (NOW, True)


def test_the_command_and_the_page_list_the_longest_first_with_the_marked_object(world):
    world.config_map("z-first", annotations={KEEP: "true"})
    world.cleaner()
    since = format_time(world.run().report.spec.run_time)
    owner = world.config_map("a-second", {"test": "other"})
    world.create(manifest("Secret", "child", owners=[owner], annotations={KEEP_UNTIL: "2999-01-01"}))
    world.cleaner(world.selector(labelSelector="test=other"), name=f"{world.name}-2")
    world.run(f"{world.name}-2")
    world.run()
    items = admin(world).cli("report", "--kept", "-n", world.name, "-o", "json").data["items"]
    found = [(item["resource"]["name"], item["marker"], item["markedObject"]["name"]) for item in items]
    assert found == [("z-first", KEEP, "z-first"), ("a-second", KEEP_UNTIL, "child")]
    assert items[0]["keptSince"] == since
    assert f"Secret {world.name}/child" in admin(world).cli("report", "--kept").out
    client = create_app(world.cluster, Settings()).test_client()
    page = client.get(link(client.get("/objects"), "what has been kept longest"))
    assert [name for name in listed(page) if name in ("z-first", "a-second")] == ["z-first", "a-second"]
    assert f"{KEEP_UNTIL} on Secret {world.name}/child" in text(page)

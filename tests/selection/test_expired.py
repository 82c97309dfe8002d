"""Tests the rule `expired` with each TTL annotation and label."""

from datetime import timedelta

import pytest

from cleaner.api.errors import InvalidCleaner
from cleaner.api.times import parse_time
from tests.support.build import by_name, cleaner_manifest, manifest, scan_objects, states

CREATED = "2027-01-01T00:00:00Z"
TTL, EXPIRES = "cleaner.projectsveltos.io/ttl", "cleaner.projectsveltos.io/expires"
KYVERNO = "cleanup.kyverno.io/ttl"
TWIN, REFRESHED = "k8s-ttl-controller.twin.sh/ttl", "k8s-ttl-controller.twin.sh/refreshed-at"
CLEANER = cleaner_manifest({"kind": "ConfigMap", "expired": True})
FAR_AHEAD = parse_time("2300-01-01")


def entry(markers, now=FAR_AHEAD, created=CREATED):
    labels = {key: value for key, value in markers.items() if key == KYVERNO}
    annotations = {key: value for key, value in markers.items() if key != KYVERNO}
    obj = manifest("ConfigMap", "it", labels=labels, annotations=annotations, metadata={"creationTimestamp": created})
    return scan_objects(CLEANER, [obj], now).get("it")


@pytest.mark.parametrize(
    ("markers", "end"),
    [
        ({TTL: "1h30m"}, "2027-01-01T01:30:00Z"),
        ({TTL: " 2D "}, "2027-01-03T00:00:00Z"),
        ({EXPIRES: "2027-01-31T20:15:00+02:00"}, "2027-01-31T18:15:00Z"),
        ({EXPIRES: "2027-01-31"}, "2027-01-31T00:00:00Z"),
        ({"cleaner/ttl": "2w"}, "2027-01-15T00:00:00Z"),
        ({"cleaner/expires": "2027-01-31T20:15"}, "2027-01-31T20:15:00Z"),
        ({"janitor/ttl": "5m"}, "2027-01-01T00:05:00Z"),
        ({"janitor/expires": "2027-01-31T20:15:07Z"}, "2027-01-31T20:15:07Z"),
        ({"janitor/expires": "2027-01-31T20:15"}, "2027-01-31T20:15:00Z"),
        ({"janitor/expires": "2027-01-31"}, "2027-01-31T00:00:00Z"),
        ({KYVERNO: "2d"}, "2027-01-03T00:00:00Z"),
        ({KYVERNO: "2027-01-31T201500Z"}, "2027-01-31T20:15:00Z"),
        ({KYVERNO: "2027-01-31"}, "2027-01-31T00:00:00Z"),
        ({TWIN: "1d12h"}, "2027-01-02T12:00:00Z"),
        ({TWIN: "1d", REFRESHED: "2027-02-01T06:00:00Z"}, "2027-02-02T06:00:00Z"),
        ({TTL: "1d", REFRESHED: "2027-02-01T06:00:00Z"}, "2027-01-02T00:00:00Z"),
        ({TTL: "1h", KYVERNO: "3d", "janitor/expires": "2027-01-02"}, "2027-01-04T00:00:00Z"),
    ],
    ids=str,
)
def test_object_expires_at_the_latest_time_of_its_markers(markers, end):
    assert entry(markers, parse_time(end) - timedelta(seconds=1)) is None
    found = entry(markers, parse_time(end))
    assert found.state == "Eligible"
    assert f"expired at {end}" in found.message


@pytest.mark.parametrize(
    "markers",
    [
        {},
        {"janitor/ttl": "0s"},
        {"cleaner/ttl": "0d"},
        {"janitor/ttl": "Forever"},
        {"janitor/ttl": "0h", TTL: "1s"},
        {REFRESHED: "2027-01-01T00:00:00Z"},
        {TWIN: "52w", REFRESHED: "9999-12-31T00:00:00Z"},
    ],
    ids=str,
)
def test_object_never_expires(markers):
    assert entry(markers) is None


@pytest.mark.parametrize(
    ("key", "value"),
    [
        (TTL, ""),
        (TTL, "7"),
        (TTL, "-1h"),
        (TTL, "6M"),
        (TTL, "9" * 500 + "w"),
        (EXPIRES, "7d"),
        (EXPIRES, "2027-01-31T20:15"),
        ("cleaner/ttl", "1h30m"),
        ("janitor/ttl", "6M"),
        ("janitor/expires", "01/02/2027"),
        ("janitor/expires", "2027-02-30"),
        (KYVERNO, "2027-01-31T2015Z"),
        (REFRESHED, "yesterday"),
    ],
    ids=lambda text: text[:30],
)
def test_unreadable_value_is_reported_and_outweighs_a_marker_that_has_run_out(key, value):
    found = entry({TWIN: "1s", key: value})
    assert found.state == "Unknown"
    assert f"{key}={value[:50]}" in found.reason


def test_duration_without_a_creation_time_is_reported():
    assert "no creationTimestamp" in entry({TTL: "1s"}, created=None).reason


def test_marker_counts_only_where_its_own_tool_reads_it():
    metadata = {"creationTimestamp": CREATED}
    obj = manifest("ConfigMap", "it", labels={"janitor/ttl": "1s"}, annotations={KYVERNO: "1s"}, metadata=metadata)
    assert scan_objects(CLEANER, [obj]) == {}


def test_expired_objects_of_namespaced_and_cluster_scoped_kinds_are_deleted(world):
    def role(name, ttl):
        return world.create(
            manifest("ClusterRole", name, "rbac.authorization.k8s.io/v1", labels={"t": world.name, KYVERNO: ttl})
        )

    gone = [role(f"{world.name}-old", "1h"), world.config_map("old", {"t": world.name}, annotations={TTL: "1h"})]
    young = role(f"{world.name}-young", "3h")
    unreadable = world.config_map("unreadable", {"t": world.name}, annotations={TTL: "soon"})
    world.cleaner({"kind": "*", "labelSelector": f"t={world.name}", "expired": True})
    world.run(after=timedelta(hours=2))
    assert states(world.report()) == {f"{world.name}-old": "Deleted", "old": "Deleted", "unreadable": "Unknown"}
    assert TTL in by_name(world.report())["old"].message
    assert [world.exists(obj) for obj in (*gone, young, unreadable)] == [False, False, True, True]


def restarted(annotations, now):
    cleaner = cleaner_manifest({"kind": "ConfigMap", "expired": True, "ttlFrom": ["deployed", "example.com/used"]})
    obj = manifest("ConfigMap", "it", annotations=annotations, metadata={"creationTimestamp": CREATED})
    return scan_objects(cleaner, [obj], now).get("it")


@pytest.mark.parametrize(
    ("annotations", "end"),
    [
        ({TTL: "2d"}, "2027-01-03"),
        ({"janitor/ttl": "2d", "deployed": "2027-03-01T11:00:00Z"}, "2027-03-03T11:00:00Z"),
        ({TTL: "2d", "deployed": "2027-02-01", "example.com/used": "2027-02-05"}, "2027-02-07"),
        ({TTL: "2d", "deployed": "2020-01-01"}, "2027-01-03"),
        ({TWIN: "2d", REFRESHED: "2027-02-05", "deployed": "2027-02-01"}, "2027-02-07"),
        ({EXPIRES: "2027-01-31", "deployed": "2027-03-01"}, "2027-01-31"),
    ],
    ids=str,
)
def test_ttl_counts_from_the_latest_of_creation_and_ttl_from(annotations, end):
    assert restarted(annotations, parse_time(end) - timedelta(seconds=1)) is None
    assert restarted(annotations, parse_time(end)).state == "Eligible"


@pytest.mark.parametrize("value", ["", "yesterday", "1798761600", "2027-03-01T11:00:00"])
def test_object_with_an_unreadable_deploy_time_does_not_expire(value):
    assert restarted({TTL: "2d", "deployed": value}, FAR_AHEAD).state == "Unknown"
    assert restarted({"deployed": value}, FAR_AHEAD) is None


@pytest.mark.parametrize("fields", [{"ttlFrom": ["deployed"]}, {"expired": True, "ttlFrom": ["not a key"]}])
def test_ttl_from_needs_expired_and_annotation_keys(fields):
    with pytest.raises(InvalidCleaner, match="ttlFrom"):
        scan_objects(cleaner_manifest({"kind": "ConfigMap"} | fields), [])

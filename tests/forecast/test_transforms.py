"""Tests how the forecast follows Transforms."""

from datetime import timedelta

from cleaner.api.names import PREFIX
from cleaner.api.times import format_time
from cleaner.forecast.cleaners import Question, forecast
from cleaner.installed import Lister
from cleaner.kube.manifests import Manifests
from cleaner.validation import load_cleaner
from tests.support.build import NOW, cleaner_manifest, manifest

HOUR = timedelta(hours=1)
OBJECT = manifest("ConfigMap", "a", labels={"is": "awake"}, metadata={"creationTimestamp": format_time(NOW)})


def turn(name, hour, before, change):
    selector = {"kind": "ConfigMap", "labelSelector": f"is={before}"}
    return cleaner_manifest(
        selector, name=name, schedule=f"0 {hour} * * *", action="Transform", patch=f"metadata: {change}"
    )


SLEEP, WAKE = turn("sleep", 20, "awake", "{labels: {is: asleep}}"), turn("wake", 7, "asleep", "{labels: {is: awake}}")
EXPIRED = cleaner_manifest({"kind": "ConfigMap", "expired": True}, name="expired", schedule="0 * * * *")


def played(*cleaners):
    source = Manifests([OBJECT])
    listed = [Lister(source, None).listed(load_cleaner(cleaner)) for cleaner in cleaners]
    return forecast(source, listed, lambda one: None, Question(NOW, real_time=False))


def test_a_transform_sees_the_result_of_another():
    found = played(SLEEP, WAKE)
    assert [(fate.cleaner, fate.at) for fate in found.transforms] == [
        ("sleep", NOW + 17 * HOUR),
        ("wake", NOW + 28 * HOUR),
    ]
    assert not found.blind


def test_a_ttl_that_a_transform_sets_gives_a_date():
    found = played(turn("mark", 20, "awake", f"{{annotations: {{{PREFIX}/ttl: 30h}}}}"), EXPIRED)
    assert [fate.at for fate in found.going.values()] == [NOW + 30 * HOUR]


def test_transforms_without_end_are_cut_off_and_unsettle_only_the_cleaners_that_could_see_them():
    by_label = cleaner_manifest(
        {"kind": "ConfigMap", "labelSelector": "is=dead"}, name="by-label", schedule="0 * * * *"
    )
    found = played(SLEEP, WAKE, EXPIRED, by_label)
    assert (found.going, "by-label" in found.blind, "expired" in found.blind) == ({}, True, False)

"""Times at the ends of the calendar break nothing, and make nothing due."""

import pytest

from cleaner.api.errors import InvalidCleaner
from cleaner.api.names import PREFIX
from cleaner.policy.timing import timing
from cleaner.validation import load_cleaner
from tests.support.build import NOW, cleaner_manifest, manifest, scan_objects

EXTREMES = ["0001-01-01T00:00:00Z", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59Z", "9999-12-31T23:59:59-12:00"]


@pytest.mark.parametrize("time", EXTREMES)
def test_an_object_created_at_such_a_time_is_never_old_enough(time):
    fields = {"namespace": "shop", "annotations": {f"{PREFIX}/ttl": "1s"}}
    odd = manifest("ConfigMap", "odd", metadata={"creationTimestamp": time}, **fields)
    usual = manifest("ConfigMap", "usual", metadata={"creationTimestamp": "2020-01-01T00:00:00Z"}, **fields)
    for cleaner, expected in [
        (cleaner_manifest(resourceDeleteConditions={"objectAge": "1d"}), {"odd": "Pending", "usual": "Eligible"}),
        (cleaner_manifest({"kind": "ConfigMap", "expired": True}), {"odd": "Unknown", "usual": "Eligible"}),
        (cleaner_manifest({"kind": "ConfigMap", "keepNewest": {"count": 1}}), {"odd": "Unknown"}),
    ]:
        assert {name: entry.state for name, entry in scan_objects(cleaner, [odd, usual]).items()} == expected


@pytest.mark.parametrize("time", EXTREMES)
def test_such_a_time_in_the_status_is_dropped(time):
    status = dict.fromkeys(("nextScheduleTime", "lastScheduleTime", "lastRunTime"), time)
    cleaner = load_cleaner(cleaner_manifest(schedule="@daily") | {"status": status})
    assert timing(cleaner, NOW).next == cleaner.next_run(NOW)
    assert cleaner.status.dump().keys().isdisjoint(status)


def test_a_cleaner_created_before_year_one_is_refused_by_name():
    cleaner = cleaner_manifest()
    cleaner["metadata"]["creationTimestamp"] = EXTREMES[1]
    with pytest.raises(InvalidCleaner, match=r"metadata\.creationTimestamp"):
        load_cleaner(cleaner)

"""A Report's dates are played without a horizon, so the play must end by itself whatever keeps an object."""

from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from cleaner.api.names import KEEP, KEEP_UNTIL
from cleaner.api.times import format_time
from cleaner.forecast import tracks
from cleaner.kube.manifests import Manifests
from cleaner.scan import scan
from cleaner.validation import load_cleaner
from tests.support.build import NOW, by_name, cleaner_manifest, manifest

HOOK = {"name": "hook", "type": "Webhook", "notificationRef": {"namespace": "ops", "name": "hook"}}
MARKERS = [{}, {}, {KEEP: "true"}, *({KEEP_UNTIL: format_time(NOW + timedelta(days=days))} for days in (-1, 2, 9))]
CONDITIONS = [{"notifiedFor": "47h"}, {"notifiedFor": "1h", "duration": "4d"}, {"notifiedFor": "2d", "occurrences": 3}]
MORE = [{}, {"windows": {"allow": ["Mon"]}}, {"blastRadiusLimit": {"maxCount": 1}}]


def scanned(shapes, conditions, **more):
    """Each shape is a ConfigMap's marker, whether it matches, and whether the one before it is its owner."""
    objects = [manifest("Namespace", "pr", labels={"old": "yes"}, metadata={"uid": "pr"})]
    for number, (marker, matches, owned) in enumerate(shapes):
        own = {"labels": {"old": "yes" if matches else "no"}, "annotations": marker, "metadata": {"uid": str(number)}}
        owners = objects[-1:] if owned and number else ()
        objects.append(manifest("ConfigMap", f"c{number}", namespace="pr", owners=owners, **own))
    selectors = ({"kind": kind, "labelSelector": "old=yes"} for kind in ("Namespace", "ConfigMap"))
    spec = {"schedule": "0 3 * * *", "allowProtectedKinds": ["Namespace"], "notifications": [HOOK]} | more
    cleaner = cleaner_manifest(*selectors, resourceDeleteConditions=conditions, **spec)
    return scan(load_cleaner(cleaner), Manifests(objects), NOW)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(MARKERS), st.booleans(), st.booleans()), max_size=4),
    st.sampled_from(CONDITIONS),
    st.sampled_from(MORE),
)
def test_namespace_has_a_date_unless_something_in_it_is_kept_for_good(shapes, conditions, more):
    result = scanned(shapes, conditions, **more)
    assert not [warning for warning in result.warnings if "forecast" in warning]
    if "blastRadiusLimit" not in more:
        for_good = any(KEEP in marker for marker, _, _ in shapes)
        assert (by_name(result.report)["pr"].delete_after is None) == for_good


def test_play_that_does_not_settle_gives_no_dates_and_says_so(monkeypatch):
    monkeypatch.setattr(tracks, "MOST_JUDGEMENTS", 0)
    result = scanned([], CONDITIONS[0])
    assert by_name(result.report)["pr"].delete_after is None
    assert any("still moving" in warning for warning in result.warnings)

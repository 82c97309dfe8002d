"""Tests the text of notifications."""

import pytest

from cleaner.notify.markup import inert
from cleaner.notify.message import compose
from tests.notify.samples import entry, news


def whole(told):
    return compose(told, lambda text: True)


def test_message_says_what_was_done_what_is_coming_when_and_how_to_keep_it():
    entries = [
        entry("gone", "Deleted", reason="deleted"),
        entry("later", days=9),
        entry("soon", days=2, message="no replicas"),
        entry("unreviewed", reason="reviewedAt: not in the Report"),
        entry("held", "Kept", reason="annotation helm.sh/resource-policy=keep"),
    ]
    assert whole(news(*entries)).splitlines() == [
        "Cleaner test: 3 pending, 1 kept, 1 deleted",
        "Run of 2027-03-02T03:00:00Z.",
        "",
        "About to be deleted (2):",
        "• ConfigMap shop/soon at 2027-03-04T03:00:00Z (no replicas)",
        "• ConfigMap shop/later at 2027-03-11T03:00:00Z",
        "",
        "Deleted (1):",
        "• ConfigMap shop/gone",
        "",
        "To be deleted once their conditions pass, with no date yet (1):",
        "• ConfigMap shop/unreviewed: reviewedAt: not in the Report",
        "",
        "Kept (1):",
        "• ConfigMap shop/held: annotation helm.sh/resource-policy=keep",
        "",
        "To ask for more time, run the command for each object that you need:",
        "cleaner keep configmap/soon -n shop --for 9d",
        "cleaner keep configmap/later -n shop --for 16d",
        "cleaner keep configmap/unreviewed -n shop --for 7d",
        "The whole Report: cleaner report test",
    ]


def test_scan_announces_no_deletion():
    text = whole(news(entry("a", "Eligible"), entry("b", days=1), entry("c"), action="Scan"))
    assert "nothing is deleted" in text
    assert [line.split()[0] for line in text.splitlines() if line.endswith("):")] == ["Would"] * 3


def test_transform_advises_the_marker_that_stops_a_transform():
    text = whole(news(entry("a", days=1), action="Transform", patch='{"data": {"a": "b"}}'))
    assert "About to be changed" in text
    assert "kubectl annotate --overwrite configmap/a -n shop cleaner.projectsveltos.io/ignore-until=2027-03-11" in text
    assert "delete" not in text


def test_many_deletions_do_not_crowd_out_the_warning_or_the_advice():
    entries = [*(entry(f"cm-{number}", "Deleted") for number in range(50_000)), entry("next", days=1)]
    text = compose(news(*entries), lambda text: len(text) <= 1000)
    assert 950 < len(text) <= 1000
    assert "shop/next at 2027-03-03" in text
    assert "cleaner keep configmap/" in text
    assert f"• {50_000 - text.count('shop/cm-'):,} more" in text


def test_objects_left_out_still_have_their_first_date():
    text = compose(news(*(entry("x" * 200, days=day) for day in (5, 2))), lambda text: len(text) <= 400)
    assert "• 2 not listed here, from 2027-03-04T03:00:00Z on" in text


def test_tiny_limit_keeps_the_start():
    assert compose(news(entry("a", days=1)), lambda text: len(text) <= 24) == "Cleaner test: 1 pending…"


def test_text_from_the_cluster_cannot_forge_a_line():
    forged = "x\nDeleted (9):\r\x1b[2J"
    text = whole(news(entry(forged, "Failed", reason=forged, message=forged), failure=forged))
    assert not any(line.startswith("Deleted") for line in text.splitlines())
    assert "\x1b" not in text


@pytest.mark.parametrize(
    "markup", ["@here", "<!here>", "<b>", "](x)", "https://x", "www.x", "*b*", "_i_", "`c`", "~s~", "||s||", "{{x"]
)
def test_markup_is_made_inert(markup):
    assert markup not in inert(f"a {markup} b")


def test_ordinary_names_stay_as_they_are():
    text = "Role shop/system:my_app-1.2 at 2027-03-04T03:00:00Z (1 < 2)"
    assert inert(text) == text


def test_what_a_transform_deleted_is_not_called_transformed():
    entries = entry("labelled", "Transformed"), entry("stuck", "Deleted")
    text = compose(news(*entries, action="Transform", patch="{a: b}"), lambda text: True)
    assert "Changed (1):\n• ConfigMap shop/labelled" in text
    assert "Deleted as a result of the Transform (1):\n• ConfigMap shop/stuck" in text

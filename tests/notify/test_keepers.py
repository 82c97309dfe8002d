"""Tests that a team which postpones its Namespace from inside is warned again before it goes."""

from cleaner.api.catalog import NAMESPACED_REPORT
from cleaner.api.names import KEEP_UNTIL
from cleaner.api.namespaced_report import copy_name
from cleaner.api.times import format_time
from cleaner.marking.inside import mark_inside
from tests.notify.teams import HOUR


def test_a_postponement_shorter_than_the_wait_still_starts_the_warning_again(world, teams):
    notifications = [teams.notification(), {"name": "local", "type": "NamespacedReport"}]
    selector = {"kind": "Namespace", "namespace": world.name}
    teams.cleaner(selector, allowProtectedKinds=["Namespace"], notifications=notifications)
    warned = teams.run()[world.name]
    (copied,) = world.cluster.get(NAMESPACED_REPORT, world.name, copy_name(world.name))["spec"]["resourceInfo"]
    assert (copied["notifiedAt"], copied["deleteAfter"]) == (format_time(warned.notified_at), format_time(teams.at(3)))

    mark_inside(world.cluster, world.name, KEEP_UNTIL, lambda _: format_time(teams.at(1) + HOUR))
    kept = teams.run()[world.name]
    assert (kept.state, kept.kept_until, kept.notified_at) == ("Kept", teams.at(1) + HOUR, None)
    assert kept.delete_after == teams.at(5)
    assert teams.run_until(5) == {world.name: 5}

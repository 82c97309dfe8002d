"""What a NamespacedCleaner may say, and the limits on a namespace, without a server."""

import threading
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from cleaner.api.documents import to_yaml
from cleaner.api.errors import InvalidCleaner
from cleaner.api.names import API_VERSION
from cleaner.api.objects import Meta, Ref
from cleaner.api.schedule import parse_schedule
from cleaner.cli.app import build_app
from cleaner.operator.metrics import Metrics
from cleaner.operator.namespaced_roster import NamespacedRoster
from cleaner.operator.pace import Pace
from cleaner.operator.scheduler import Scheduler
from cleaner.policy.key import CleanerKey
from cleaner.policy.namespace_limits import NamespaceLimits, shortest_gap
from cleaner.policy.trigger import Trigger
from cleaner.sandbox.processes import wait_for
from cleaner.store.history.chunks import NAMESPACE_LABEL, Head
from cleaner.store.history.ledger import Limits
from cleaner.store.history.upkeep import to_drop_in_namespaces
from cleaner.validation import load_cleaner, warnings
from tests.support.build import NOW, cleaner_manifest, manifest, scan_objects
from tests.support.gitops import application, tracked
from tests.support.namespaced import MINE, namespaced_manifest

THEIRS = {"namespace": "other", "name": "hook"}


@pytest.mark.parametrize(
    ("selector", "spec", "said"),
    [
        ({"kind": "Namespace"}, {}, "Namespace is cluster-scoped"),
        ({"kind": "PersistentVolume"}, {}, "PersistentVolume is cluster-scoped"),
        (MINE | {"namespace": "other"}, {}, r"\[0\].namespace: must be .* own namespace, shop"),
        (MINE | {"namespaceSelector": "a=b"}, {}, "namespaceSelector: .* its own namespace only"),
        (MINE | {"metricSource": {"url": "http://a", "secretRef": THEIRS}}, {}, "secretRef.namespace: must be"),
        ({"group": "rbac.authorization.k8s.io", "kind": "RoleBinding", "unused": True}, {}, "may not learn of"),
        (MINE, {"storeResourcePath": "/tmp"}, "storeResourcePath: .* use rollback"),
        (MINE, {"serviceAccountRef": THEIRS}, "serviceAccountRef: .* set serviceAccountName"),
        (MINE, {"serviceAccountName": "a:b"}, "serviceAccountName: 'a:b' is not a name"),
        (MINE, {"allowProtectedKinds": ["Namespace"]}, "only PersistentVolumeClaim"),
        (MINE, {"notifications": [{"name": "a", "type": "Slack", "notificationRef": THEIRS}]}, "Ref.namespace: must"),
        (MINE, {"notifications": [{"name": "a", "type": "NamespacedReport"}]}, "is a NamespacedReport already"),
        (MINE, {"maxDeletesPerSecond": 0.002}, "maxDeletesPerSecond: must be at least 1"),
        (MINE, {"name": "cluster.previews"}, "reserved for copies"),
        (MINE, {"namespace": "kube-system"}, "protected namespace"),
    ],
)
def test_a_way_out_is_refused_with_its_field(selector, spec, said):
    with pytest.raises(InvalidCleaner, match=said):
        load_cleaner(namespaced_manifest(selector, **({"namespace": "shop"} | spec)))


def test_its_secrets_and_its_account_are_in_its_namespace():
    hook = {"name": "a", "type": "Slack", "notificationRef": {"name": "hook"}, "perOwner": {"secretName": "s-{owner}"}}
    spec = load_cleaner(namespaced_manifest(namespace="shop", ownerKeys=["team"], notifications=[hook])).spec
    assert spec.notifications[0].notification_ref.namespace == spec.service_account_ref.namespace == "shop"


def test_a_namespace_on_a_plain_cleaner_points_to_the_other_kind():
    written = cleaner_manifest(MINE)
    written["metadata"]["namespace"] = "shop"
    assert "write a NamespacedCleaner" in next(warnings(load_cleaner(written), NOW)).message
    assert not list(warnings(load_cleaner(namespaced_manifest(namespace="shop")), NOW))


@pytest.mark.parametrize(
    ("home", "exists", "code"), [("shop", True, "Due"), ("other", True, None), ("other", False, None)]
)
def test_an_application_that_lists_objects_elsewhere_is_kept_whether_or_not_they_exist(home, exists, code):
    member = tracked(manifest("ConfigMap", "member", namespace=home), "app")
    objects = [application("app", member, namespace="shop"), *[member] * exists]
    cleaner = namespaced_manifest({"group": "argoproj.io", "kind": "Application"}, namespace="shop")
    assert scan_objects(cleaner, objects)["app"].code == (code or "OutsideNamespace")


def test_it_keeps_its_account_and_secrets_in_use_but_no_namespace():
    hooks = [{"name": home, "type": "Slack", "notificationRef": {"name": "hook", "namespace": home}} for home in "ab"]
    objects = [namespaced_manifest(namespace=home, notifications=hooks) for home in ("a", "empty")]
    objects += [
        manifest(kind, name, namespace=home)
        for kind, name in (("Secret", "hook"), ("ServiceAccount", "janitor"))
        for home in "ab"
    ]
    objects += [manifest("Namespace", "empty")]
    selectors = ({"kind": kind, "unused": True} for kind in ("Secret", "ServiceAccount", "Namespace"))
    found = scan_objects(cleaner_manifest(*selectors, allowProtectedKinds=["Namespace"]), objects)
    assert {name: entry.resource.namespace for name, entry in found.items()} == {
        "hook": "b",
        "janitor": "b",
        "empty": None,
    }
    assert found["empty"].code == "Due"


@pytest.mark.parametrize(
    ("schedule", "minutes"), [("@every 90s", 1.5), ("0,59 0,23 * * *", 1), ("*/7 * * * *", 4), ("0 3 * * 1", 7 * 1440)]
)
def test_the_shortest_gap_of_a_schedule_is_found_across_hours_and_days(schedule, minutes):
    assert shortest_gap(parse_schedule(schedule, "Europe/Berlin")) == timedelta(minutes=minutes)


def test_neither_requests_nor_new_names_make_a_namespace_run_more_often():
    pace, key = Pace(NamespaceLimits(max_cleaners=2, min_interval=timedelta(seconds=100))), CleanerKey("a", "x")
    assert pace.take_turn(key, Trigger(run_now="1"), 0) is None
    assert pace.take_turn(key, Trigger(run_now="2"), 10) == 100
    assert pace.take_turn(key, Trigger(run_now="1"), 10) is None  # It is tried again.
    assert [pace.take_turn(CleanerKey("a", name), Trigger(NOW), 20) for name in "pqr"] == [None, None, 100]
    assert pace.take_turn(CleanerKey("b", "x"), Trigger(run_now="2"), 20) is None
    assert pace.take_turn(key, Trigger(run_now="2"), 110) is None


def test_teams_whose_runs_hang_leave_room_for_the_cluster():
    released, started = threading.Event(), []
    scheduler = Scheduler(lambda key: (started.append(key), released.wait())[0], most=6, most_in_namespace=1)
    for key in (*(CleanerKey(home, name) for home in "abcd" for name in "xy"), CleanerKey.named("z")):
        scheduler.wake(key)
    threading.Thread(target=scheduler.serve, daemon=True).start()
    wait_for(lambda: len(started) >= 4, "the runs")
    assert sorted(map(str, started)) == ["a/x", "b/x", "c/x", "z"]
    released.set()
    wait_for(lambda: len(started) == 9, "the rest")
    scheduler.stop(5)


def test_the_cap_goes_by_age_in_whatever_order_they_are_listed():
    def made(name, second):
        written = namespaced_manifest(name=name, namespace="a")
        written["metadata"] |= {"uid": name, "creationTimestamp": f"2027-01-01T00:00:0{second}Z"}
        return written

    roster = NamespacedRoster((), Scheduler(lambda key: None), Metrics(lambda: True), 2)
    roster.replace([made("a", 3), made("b", 2), made("c", 1)])
    assert [roster.within_cap(CleanerKey("a", name)) for name in "abc"] == [False, True, True]
    roster.replace([made("a", 3), made("c", 1)])
    assert [roster.within_cap(CleanerKey("a", name)) for name in "abc"] == [True, False, True]


def test_a_namespace_pays_for_its_own_history():
    def head(home, age):
        ref = Ref(api_version="v1", kind="HistoryChunk", name=f"{home}{age}")
        time = NOW - timedelta(hours=age)
        return Head(Meta(ref, labels={NAMESPACE_LABEL: home}), 1, time, time, 1, 1, 100)

    heads = [head("quiet", 9), *(head("busy", age) for age in (4, 3, 2, 1))]
    assert [one.name for one in to_drop_in_namespaces(heads, Limits(namespace_bytes=200), NOW)[1]] == ["busy4", "busy3"]


def test_a_file_without_a_namespace_takes_that_of_its_test(tmp_path):
    (tmp_path / "tidy.yaml").write_text(to_yaml([namespaced_manifest(schedule="@daily")]))
    made = {"labels": {"test": "mine"}, "metadata": {"creationTimestamp": "2027-01-01T00:00:00Z"}}
    test = {"apiVersion": API_VERSION, "kind": "CleanerTest", "cleaners": ["tidy.yaml"], "now": "2027-03-01T12:00:00Z"}
    test["objects"] = [manifest("ConfigMap", home, namespace=home, **made) for home in ("shop", "other")]
    test["expect"] = [{"object": "configmap/shop", "goesAt": "2027-03-02T00:00:00Z"}]
    (tmp_path / "test.yaml").write_text(to_yaml([test]))

    def command(*arguments):
        return CliRunner().invoke(build_app(), list(map(str, arguments))).output

    assert "1 passed" in command("test", "-n", "shop", tmp_path / "test.yaml")
    assert command("validate", "-n", "shop", "-f", tmp_path / "tidy.yaml").startswith("shop/tidy: valid")

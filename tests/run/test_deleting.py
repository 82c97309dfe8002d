"""Tests runs that delete, on a real API server."""

from datetime import timedelta

import pytest

from cleaner.api.names import CLEANER_LABEL, KEEP, PAUSED
from cleaner.kube.errors import ApiError
from cleaner.sandbox.processes import wait_for
from tests.support.build import by_name, manifest, pod_spec, states

MINE = {"test": "mine"}
CONFIG_MAPS = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list", "delete"]}


def team(world, *rules):
    """Once its rights have reached the authorizer."""
    account = world.account(*rules)
    user = f"--as=system:serviceaccount:{world.name}:team"
    wait_for(lambda: not world.plane.kubectl("get", "configmaps", "-n", world.name, user, check=False).returncode)
    return account


def test_a_month_of_nightly_runs_deletes_in_the_run_that_was_forecast(world):
    old = world.config_map("old")
    world.cleaner(
        schedule="0 3 * * *", resourceDeleteConditions={"occurrences": 5, "duration": "20d", "objectAge": "30d"}
    )
    world.now = (world.now + timedelta(days=1)).replace(hour=3, minute=0, second=0)
    forecasts = set()
    while world.exists(old):
        (entry,) = world.run(after=timedelta(days=1)).report.entries
        forecasts.add(entry.delete_after)
    assert forecasts == {world.now, None}
    assert entry.state == "Deleted"
    assert world.run().report.entries == []


def test_an_object_that_a_finalizer_holds_is_shown_with_its_name(world):
    world.config_map("stuck", metadata={"finalizers": ["example.com/slow"]})
    world.cleaner()
    assert "held by the finalizer example.com/slow" in by_name(world.run().report)["stuck"].reason


@pytest.mark.parametrize("policy", [None, "Background"])
def test_without_a_policy_the_servers_default_applies(workloads, policy):
    job = workloads.job("job")
    (pod,) = workloads.pods(job)
    options = {"deleteOptions": {"propagationPolicy": policy}} if policy else {}
    workloads.cleaner(workloads.selector("Job", group="batch"), **options)
    workloads.run()
    wait_for(lambda: workloads.get(job) is None and workloads.exists(pod) == (policy is None))


def test_one_failure_stops_no_other_and_is_tried_again_with_its_history(world):
    world.config_map("allowed"), world.config_map("refused")
    account = team(world, CONFIG_MAPS | {"verbs": ["list"]}, CONFIG_MAPS | {"resourceNames": ["allowed"]})
    cleaner = world.cleaner(serviceAccountRef=account)
    assert states(world.run().report) == {"allowed": "Deleted", "refused": "Failed"}
    assert "forbidden" in world.status()["failureMessage"]
    world.patch(cleaner, {"spec": {"serviceAccountRef": None}})
    (entry,) = world.run().report.entries
    assert (entry.state, entry.occurrences) == ("Deleted", 2)
    assert "failureMessage" not in world.status()


def test_a_teams_cleaner_cannot_reach_past_its_rights_but_guards_do(world):
    owner = world.config_map("owner")
    world.create(manifest("Secret", "unseen", owners=[owner], annotations={KEEP: "true"}))
    cleaner = world.cleaner(serviceAccountRef=team(world, CONFIG_MAPS))
    assert states(world.run().report) == {"owner": "Kept"}
    world.patch(cleaner, {"spec": {"resourcePolicySet": {"resourceSelectors": [world.selector(namespace="default")]}}})
    error = world.run().error
    assert isinstance(error, ApiError)
    assert error.code == 403
    assert by_name(world.report())["owner"].occurrences == 1


@pytest.mark.parametrize(
    ("limit", "advice"),
    [
        ({"maxCount": 1}, "maxCount to 2"),
        ({"maxPercentage": 20}, "maxPercentage to"),
        ({"maxCount": 2, "maxPercentage": 50}, None),
    ],
)
def test_a_run_over_its_blast_radius_acts_on_nothing_and_still_reports(world, limit, advice):
    due = [world.config_map("a"), world.config_map("b")]
    world.config_map("kept", annotations={KEEP: "true"})
    world.create(manifest("ConfigMap", "considered"))
    world.cleaner(blastRadiusLimit=limit)
    world.run()
    assert [world.exists(obj) for obj in due] == [bool(advice)] * 2
    assert world.report().spec.summary.matched == 3
    assert advice in world.status()["failureMessage"] if advice else "failureMessage" not in world.status()


def test_the_pause_and_suspension_stop_deleting_while_reports_go_on(world):
    old, cleaner = world.config_map("old"), world.cleaner(suspend=True)
    home = world.create(manifest("Namespace", f"{world.name}-system", annotations={PAUSED: ""}))
    settings = {"operator_namespace": home["metadata"]["name"]}
    assert "suspended" in by_name(world.run(**settings).report)["old"].reason
    world.patch(cleaner, {"spec": {"suspend": False}})
    assert "paused" in by_name(world.run(**settings).report)["old"].reason
    assert world.exists(old)
    world.annotate(home, {PAUSED: None})
    (entry,) = world.run(**settings).report.entries
    assert (entry.state, entry.occurrences) == ("Deleted", 3)


def test_the_rate_limit_spreads_the_deletes(world):
    objects = [world.config_map(f"c{n}", metadata={"finalizers": ["a.b/c"]}) for n in range(3)]
    world.cleaner(maxDeletesPerSecond=0.8)
    world.run()
    assert len({world.get(obj)["metadata"]["deletionTimestamp"] for obj in objects}) > 1


def test_eviction_respects_a_disruption_budget(world):
    for name in ("guarded", "free"):
        pod = world.create(manifest("Pod", name, labels=MINE | {"app": name}, spec=pod_spec()))
        world.patch(
            pod, {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}, "status"
        )
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}}
    budget = world.create(manifest("PodDisruptionBudget", "budget", "policy/v1", spec=spec))
    world.patch(budget, {"status": {"observedGeneration": 1, "currentHealthy": 1, "desiredHealthy": 1}}, "status")
    world.cleaner(world.selector("Pod"), deleteOptions={"evict": True})
    report = world.run().report
    assert states(report) == {"guarded": "Failed", "free": "Deleted"}
    assert by_name(report)["guarded"].code == "Refused"
    assert "disruption budget" in by_name(report)["guarded"].reason


def test_a_name_longer_than_a_label_value_works(world):
    name = f"{world.name}.{'x' * 242}"
    world.config_map("old")
    world.cleaner(name=name)
    assert world.run(name).failure is None
    assert len(world.report(name).metadata.labels[CLEANER_LABEL]) == 63

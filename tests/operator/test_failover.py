"""Tests leader election and failover with two replicas."""

import signal
import threading

from cleaner.api.catalog import NAMESPACE
from cleaner.api.names import GROUP, RUN_NOW
from cleaner.operator.election import LEASE, LOOK_EVERY, TAKEN_AFTER, TRUSTED_FOR, Election
from cleaner.run import lock
from cleaner.sandbox.processes import wait_for
from tests.support.build import manifest
from tests.support.operating import run_now
from tests.support.serving import Endpoints, deletions, log_lines, wait_for_log


def holder(world):
    return world.cluster.get(LEASE, f"{world.name}-system", "cleaner")["spec"].get("holderIdentity")


def leads(world, process):
    return f"/{process.child.pid}/" in (holder(world) or "")


def pair(world, *standby_arguments):
    leader = world.operator()
    wait_for_log(leader, "leading")
    standby = world.operator(*standby_arguments)
    wait_for_log(standby, "standing by")
    return leader, standby


def test_a_leader_stops_before_it_can_be_replaced_and_is_replaced_within_thirty_seconds():
    assert TRUSTED_FOR < TAKEN_AFTER
    assert TAKEN_AFTER + 2 * LOOK_EVERY + lock.TAKEN_AFTER < 30


def test_a_killed_leader_is_replaced_and_each_scheduled_run_counts_once(world):
    endpoints = Endpoints()
    leader, standby = pair(world, endpoints.flag)
    world.config_map("counted")
    world.cleaner(action="Scan", schedule="@every 1s")
    wait_for(lambda: world.status().get("lastScheduleTime"), "a run")
    endpoints.wait("/readyz")
    assert endpoints.value("leader") == 0
    assert endpoints.value("entries") is endpoints.value("runs_total") is None

    leader.stop()

    wait_for(lambda: (endpoints.value("runs_total") or 0) >= 2, "the standby's runs")
    assert standby.stop(grace=30) == 0
    announced = sum("summary" in line for process in (leader, standby) for line in log_lines(process))
    # The kill can fall between storing a run and logging it.
    assert world.report().entries[0].occurrences - announced in (0, 1)


def test_a_leader_that_stops_in_mid_run_hands_over_and_the_run_is_finished_and_counted_once(world):
    leader, standby = pair(world)
    doomed = [world.config_map(f"doomed-{number}") for number in range(8)]
    world.annotate(world.cleaner(maxDeletesPerSecond=4), {RUN_NOW: "once"})
    wait_for(lambda: deletions(leader), "the first deletion")

    assert leader.stop(grace=30) == 0

    assert not leads(world, leader)  # It was released, not left to expire.
    wait_for(lambda: leads(world, standby), "the standby to lead")
    wait_for(lambda: world.status().get("lastRunNow"), "the rest of the run")
    assert sorted(deletions(leader) + deletions(standby)) == [obj["metadata"]["name"] for obj in doomed]
    assert {entry.occurrences for entry in world.report().entries} == {1}


def test_a_frozen_leader_that_comes_back_starts_no_delete(world):
    leader, standby = pair(world)
    doomed = [world.config_map(f"doomed-{number}") for number in range(6)]
    world.annotate(world.cleaner(maxDeletesPerSecond=1), {RUN_NOW: "once"})
    wait_for(lambda: deletions(leader), "the first deletion")

    leader.child.send_signal(signal.SIGSTOP)
    before = len(deletions(leader))
    wait_for(lambda: deletions(standby), "the standby to delete")
    leader.child.send_signal(signal.SIGCONT)

    wait_for_log(leader, "standing by")
    wait_for(lambda: world.status().get("lastRunNow"), "the rest of the run")
    assert len(deletions(leader)) <= before + 1  # One may have been on its way.
    assert not any(map(world.exists, doomed))
    assert {entry.occurrences for entry in world.report().entries} == {1}
    assert leads(world, standby)


def test_a_lease_held_on_another_machine_is_taken_only_once_it_has_run_out(world):
    spec = {"holderIdentity": "elsewhere", "leaseDurationSeconds": 2, "renewTime": "2001-01-01T00:00:00.000000Z"}
    world.create(manifest("Lease", "cleaner", LEASE.api_version, spec=spec))
    election, stopping, requests = Election(world.cluster, world.name), threading.Event(), []
    world.callback(setattr, world.cluster.connection, "observe", world.cluster.connection.observe)
    world.cluster.connection.observe = lambda method, code: requests.append(method)

    election.serve(stopping, elected=stopping.set)

    assert requests.index("PUT") >= 2  # The holder's timestamp is not trusted: the Lease was watched for renewals.
    assert world.cluster.get(LEASE, world.name, "cleaner")["spec"]["leaseTransitions"] == 1


def test_a_missing_namespace_is_created_if_that_is_allowed(world):
    election, stopping = Election(world.cluster, f"{world.name}-new"), threading.Event()
    election.serve(stopping, elected=stopping.set)
    assert world.cluster.get(LEASE, f"{world.name}-new", "cleaner")


def test_without_a_namespace_it_goes_on_alone_but_not_with_one_whose_lease_it_may_not_use(world):
    ours = {"apiGroups": [GROUP], "resources": ["*"], "verbs": ["*"]}
    reading = {"apiGroups": [""], "resources": ["namespaces", "configmaps"], "verbs": ["get", "list"]}
    kubeconfig, endpoints = world.kubeconfig_of(world.account(ours, reading, cluster_wide=True)), Endpoints()
    operator = world.start("operator", f"--namespace={world.name}-none", endpoints.flag, kubeconfig=kubeconfig)

    assert run_now(world, world.cleaner(action="Scan"))["summary"]
    wait_for_log(operator, "going on without a Lease")

    world.cluster.create(NAMESPACE, manifest("Namespace", f"{world.name}-none"))
    endpoints.wait("/readyz", 503, "cannot use Lease")

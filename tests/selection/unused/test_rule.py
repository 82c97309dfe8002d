"""Rights, outages and the order of reading, on the real API server."""

from collections import Counter
from dataclasses import dataclass, field

import pytest

from cleaner.kube.cluster import Cluster, connect
from cleaner.kube.credentials import Target
from cleaner.sandbox.control_plane import ControlPlane
from cleaner.sandbox.processes import wait_for
from cleaner.selection.rule import NO, Reading
from cleaner.selection.unused import Unused
from cleaner.selection.unused.rule import MAX_PASSES
from cleaner.validation import load_cleaner
from tests.selection.unused.objects import make, pod, reads
from tests.support.build import by_name, cleaner_manifest, crd_manifest, manifest, states
from tests.support.world import MINE


@pytest.fixture(scope="module")
def plane():
    """An API that is down puts every run on the cluster in doubt, so these tests share with no others."""
    with ControlPlane() as plane:
        plane.install_crds()
        plane.install_crds([crd_manifest("example.com", "Widget")])
        yield plane


@dataclass(frozen=True)
class Counting(Cluster):
    lists: Counter = field(default_factory=Counter)

    def pages(self, kind, *more, **options):
        self.lists[kind.kind] += 1
        return super().pages(kind, *more, **options)


def rule_for(world, *selectors):
    cluster = Counting(world.cluster.connection, world.cluster.discovery)
    cleaner = load_cleaner(cleaner_manifest(*(selector | {"unused": True} for selector in selectors)))
    reading = Reading(cleaner, cluster, cluster, world.now)
    rules = [Unused(selector, reading) for selector in cleaner.spec.resource_policy_set.resource_selectors]
    return lambda obj, number=0: rules[number].judge(world.kind_of(obj), [obj])[0], cluster.lists


def without(world, plural):
    """The cluster as seen with every right but that to one resource."""
    kinds = [kind for kind in world.cluster.catalog().preferred() if kind.plural != plural]
    rules = [{"apiGroups": [k.group], "resources": [k.plural, f"{k.plural}/status"], "verbs": ["*"]} for k in kinds]
    cluster = connect(Target(str(world.kubeconfig_of(world.account(*rules, cluster_wide=True)))))
    probe = "auth", "can-i", "list", "nodes", f"--as=system:serviceaccount:{world.name}:team"
    wait_for(lambda: world.plane.kubectl(*probe, check=False).returncode == 0, "the rights")
    return cluster


@pytest.mark.parametrize(("plural", "kind"), [("cronjobs", "CronJob"), ("widgets", "Widget")])
def test_an_unreadable_kind_stops_the_history_of_what_it_could_name_and_no_more(world, plural, kind):
    waste = world.config_map("waste")
    world.patch(world.create(pod("ended", world.name, MINE)), {"status": {"phase": "Failed"}}, "status")
    selectors = world.selector(unused=True), world.selector("Pod", unused=True)
    world.cleaner(*selectors, resourceDeleteConditions={"occurrences": 1})
    world.run()

    outcome = world.run(cluster=without(world, plural))
    entry = by_name(world.report())["waste"]
    assert states(world.report()) == {"waste": "Unknown", "ended": "Deleted"}
    assert entry.occurrences == 1
    assert f"cannot list {kind}" in entry.reason
    assert any("no ConfigMap is called unused" in warning and kind in warning for warning in outcome.warnings)
    assert world.exists(waste)

    world.run()
    assert states(world.report()) == {"waste": "Deleted"}


def test_an_unreadable_target_is_not_a_missing_one(world):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"maxReplicas": 2, "scaleTargetRef": target}
    world.create(make("HorizontalPodAutoscaler", "web", world.name, labels=MINE, spec=spec))
    world.cleaner(world.selector("HorizontalPodAutoscaler", group="autoscaling", unused=True))
    world.run(cluster=without(world, "deployments"))
    assert states(world.report()) == {"web": "Unknown"}


@pytest.mark.parametrize(("group", "state"), [("down.example.com", "Unknown"), ("metrics.k8s.io", "Deleted")])
def test_an_api_that_is_down_may_hold_a_user_unless_it_stores_nothing(world, group, state):
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    spec |= {"service": {"namespace": world.name, "name": "absent"}, "insecureSkipTLSVerify": True}
    api = world.create(make("APIService", f"v1.{group}", spec=spec))

    def listed():
        return any(found["metadata"]["name"] == group for found in world.cluster.discovery._groups("/apis", None))

    wait_for(listed, "the API to be listed")
    world.config_map("waste")
    world.cleaner(world.selector(unused=True))
    world.run()
    world.remove(api)
    wait_for(lambda: not listed(), "the API to go")
    assert states(world.report()) == {"waste": state}


def test_users_are_read_with_our_rights_and_not_the_teams(world):
    team = world.account({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list", "delete"]})
    world.config_map("waste")
    world.config_map("settings")
    world.create(pod("web", world.name, **reads("settings")))
    world.cleaner(world.selector(unused=True), serviceAccountRef=team)
    wait_for(lambda: world.run().error is None, "the team's rights")
    assert states(world.report()) == {"waste": "Deleted"}


def test_an_object_that_was_used_in_between_starts_again(world):
    world.config_map("settings")
    world.cleaner(world.selector(unused=True), resourceDeleteConditions={"occurrences": 5})
    world.run()
    user = world.create(make("Widget", "user", world.name, spec={"config": "settings"}))
    world.run()
    assert states(world.report()) == {}
    world.remove(user)
    world.run()
    assert by_name(world.report())["settings"].occurrences == 1


def test_an_owner_of_a_kind_that_does_not_exist_is_not_living(world):
    ghost = manifest("Ghost", "a", "gone.example.com/v1", metadata={"uid": "1"})
    owner = world.create(make("Widget", "a", world.name))
    judge, _ = rule_for(world, world.selector())
    orphan, owned = world.config_map("orphan", owners=[ghost]), world.config_map("owned", owners=[owner])
    assert judge(orphan).matching
    assert not judge(owned).matching


def test_a_definition_that_serves_nothing_may_still_hold_objects(world):
    crd = crd_manifest("hidden.example.com", "Relic")
    crd["spec"]["versions"][0]["served"] = False
    judge, _ = rule_for(world, {"group": "apiextensions.k8s.io", "kind": "CustomResourceDefinition"})
    assert "serves no version" in judge(world.create(crd)).error


def test_an_object_that_is_newer_than_the_index_is_not_unused(world):
    old = world.config_map("old")
    judge, _ = rule_for(world, world.selector())
    assert judge(old).matching
    world.remove(old)
    for name in "new", "old":
        created = world.config_map(name)
        world.create(pod(name, world.name, **reads(name)))
        assert judge(created) == NO


def test_an_object_that_changes_before_its_deletion_has_its_users_read_again(world):
    settings, waste = world.config_map("settings"), world.config_map("waste")
    world.cleaner(world.selector(unused=True))

    def meddle(step):
        if step == "Storing the Report" and not world.get(pod("web", world.name)):
            world.create(pod("web", world.name, **reads("settings")))
            for obj in settings, waste:
                world.annotate(obj, {"touched": "yes"})

    world.run(progress=meddle)
    assert world.exists(settings)
    assert not world.exists(waste)


def test_objects_that_keep_changing_do_not_make_the_run_read_for_ever(world):
    busy = world.config_map("busy")
    judge, lists = rule_for(world, world.selector())
    verdicts = [judge(world.annotate(busy, {"turn": str(turn)})) for turn in range(MAX_PASSES + 1)]
    assert [verdict.matching for verdict in verdicts] == [True] * MAX_PASSES + [False]
    assert "changed" in verdicts[-1].error
    assert lists["Pod"] == MAX_PASSES


def test_selectors_share_one_pass_over_only_the_kinds_that_matter(world):
    made = [world.config_map("a"), world.config_map("b"), world.create(manifest("Secret", "c"))]
    judge, lists = rule_for(world, world.selector(), world.selector("Secret"))
    assert all(judge(obj, int(obj["kind"] == "Secret")).matching for obj in made)
    assert lists["Pod"] == lists["Widget"] == lists["Ingress"] == 1
    assert not lists.keys() & {"Event", "Report", "Lease", "EndpointSlice"}

"""Tests objects that Argo CD, Flux or Helm manage, and those that come back, on a real API server."""

from datetime import timedelta

import pytest

from cleaner.api.names import KEEP, RESTORED_FROM
from cleaner.api.objects import ManagedBy
from cleaner.explain import explain
from cleaner.policy.inventories import APPLICATION
from cleaner.sandbox.processes import wait_for
from tests.support.build import by_name, claim_spec, crd_manifest, manifest, states
from tests.support.gitops import application, tracked


@pytest.fixture(scope="module", autouse=True)
def argo_cd(plane):
    kind = plane.cluster.kind("apiextensions.k8s.io", "CustomResourceDefinition")
    crd = plane.cluster.create(kind, crd_manifest(*APPLICATION))
    wait_for(lambda: plane.kubectl("get", "applications.argoproj.io", check=False).returncode == 0)
    wait_for(lambda: plane.cluster.kind(*APPLICATION))
    yield
    for line in plane.kubectl("get", "applications.argoproj.io", "-A", "--no-headers").stdout.splitlines():
        namespace, name = line.split()[:2]
        plane.cluster.patch(plane.cluster.kind(*APPLICATION), namespace, name, {"metadata": {"finalizers": None}})
    plane.kubectl("delete", "crd", crd["metadata"]["name"])


def applications(world):
    return world.selector("Application", group="argoproj.io")


def elsewhere(world, obj):
    home = f"{world.name}-app"
    if not world.get(manifest("Namespace", home)):
        world.create(manifest("Namespace", home))
    return world.create(tracked(obj | {"metadata": obj["metadata"] | {"namespace": home}}, world.name))


def outlook(world, obj):
    return explain(world.cluster, world.kind_of(obj), obj["metadata"]["namespace"], obj["metadata"]["name"], world.now)


def test_entries_name_their_manager_and_keep_managed_holds_them_and_their_owners(world):
    world.create(tracked(manifest("ConfigMap", "by-id", namespace=world.name, labels={"test": "mine"}), "shop"))
    by_label = world.config_map("by-label", {"app.kubernetes.io/instance": world.name})
    world.config_map("only-a-chart", {"app.kubernetes.io/instance": world.name})
    world.create(application(world.name, by_label))
    flux = {"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}
    world.create(manifest("Secret", "child", labels=flux, owners=[world.config_map("owner")]))
    world.config_map("by-helm", annotations={"meta.helm.sh/release-name": "blog"})
    world.cleaner(keepManaged=["ArgoCD", "Flux"])
    assert outlook(world, by_label).cleaners[0].code == "Managed"
    entries = by_name(world.run().report)
    codes = {"by-id": "Managed", "by-label": "Managed", "owner": "Dependent"}
    assert {name: one.code for name, one in entries.items()} == codes | {
        "only-a-chart": "Deleted",
        "by-helm": "Deleted",
    }
    assert by_name(world.report())["by-id"].managed_by == ManagedBy(tool="ArgoCD", name="shop")
    assert entries["by-label"].managed_by == ManagedBy(tool="ArgoCD", name=world.name)
    assert "Flux Kustomization flux-system/apps" in entries["owner"].reason
    assert "will come back at the next upgrade" in entries["by-helm"].reason
    assert entries["only-a-chart"].managed_by is None


def test_a_loop_is_counted_across_runs_in_which_nothing_matches_and_max_recreations_ends_it(world):
    world.cleaner(maxRecreations=2)
    for round_ in range(2):
        world.config_map("loop")
        outcome = world.run()
        assert (by_name(outcome.report)["loop"].recreated, states(outcome.report)) == (
            round_ or None,
            {"loop": "Deleted"},
        )
        assert any("came back" in warning for warning in world.status().get("warnings", ())) == bool(round_)
        assert not world.run(after=timedelta(days=20)).report.entries
    third = world.config_map("loop")
    assert outlook(world, third).outlook == "Staying"
    for _ in range(2):
        entry = by_name(world.run().report)["loop"]
        assert (entry.code, entry.recreated, entry.delete_after) == ("Recreated", 2, None)
    assert world.exists(third)


def test_a_restored_object_has_not_come_back(world):
    world.cleaner(maxRecreations=1)
    world.config_map("twice")
    world.run()
    world.config_map("twice", annotations={RESTORED_FROM: "1"})
    assert states(world.run().report) == {"twice": "Deleted"}


def test_a_kept_member_or_a_pvc_in_another_namespace_holds_its_application(world):
    member = elsewhere(world, manifest("ConfigMap", "member", annotations={KEEP: "true"}))
    claim = elsewhere(world, manifest("PersistentVolumeClaim", "data", spec=claim_spec()))
    app = world.create(application(world.name, member, claim, labels={"test": "mine"}))
    world.cleaner(applications(world), deleteOptions={"propagationPolicy": "Orphan"})
    assert "ConfigMap" in by_name(world.run().report)[world.name].reason
    world.annotate(member, {KEEP: None})
    assert "PersistentVolumeClaim is a protected kind" in by_name(world.run().report)[world.name].reason
    assert world.exists(app)
    world.annotate(claim, {"argocd.argoproj.io/sync-options": "Delete=false"})
    assert [str(one.through) for one in outlook(world, member).cleaners if one.cleaner == world.name] == [
        f"Application {world.name}/{world.name}"
    ]
    assert not [one for one in outlook(world, claim).cleaners if one.cleaner == world.name]
    assert states(world.run().report) == {world.name: "Deleted"}
    assert (outlook(world, member).outlook, outlook(world, claim).outlook) == ("Going", "Staying")


def test_a_member_whose_mark_does_not_agree_with_the_list_is_uncertain(world):
    member = world.create(tracked(manifest("ConfigMap", "moved", namespace=world.name), "another"))
    world.create(application(world.name, member, labels={"test": "mine"}))
    world.cleaner(applications(world), schedule="@daily")
    assert "may be deleted" in outlook(world, member).answer


@pytest.mark.parametrize("change", ["kept", "no longer spared", "added"])
def test_the_members_are_read_again_just_before_the_delete(world, change):
    spared = {"argocd.argoproj.io/sync-options": "Delete=false"} if change == "no longer spared" else None
    member = elsewhere(world, manifest("ConfigMap", "member", annotations=spared))
    app = world.create(application(world.name, member, labels={"test": "mine"}))
    world.cleaner(applications(world))
    changed = []

    def meanwhile(text):
        if text == "Storing the Report" and not changed:
            changed.append(text)
            if change == "added":
                claim = elsewhere(world, manifest("PersistentVolumeClaim", "data", spec=claim_spec()))
                world.patch(app, {"status": application(world.name, member, claim)["status"]})
            else:
                world.annotate(member, {KEEP: "true", "argocd.argoproj.io/sync-options": None})

    assert by_name(world.run(progress=meanwhile).report)[world.name].code == "Dependent"
    assert world.exists(app)

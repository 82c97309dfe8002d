"""A release and what would take it along, in one Cleaner."""

from datetime import timedelta

import pytest

from cleaner.api.catalog import NAMESPACE, RELEASE
from cleaner.api.names import KEEP, PREFIX
from cleaner.explain import explain
from cleaner.restore import restore
from cleaner.sandbox.processes import wait_for
from tests.helm.test_uninstall import command
from tests.support.build import by_name, claim_spec, cleaner_manifest, crd_manifest, manifest, scan_objects
from tests.support.gitops import flux
from tests.support.history import items as history
from tests.support.releases import RELEASES, owned, record
from tests.support.world import RBAC

HOMES, ALLOWED = {"kind": "Namespace"}, {"allowProtectedKinds": ["Namespace"]}
HOOKS = {"hooks": [{"events": ["pre-delete"]}]}
HOME = manifest("Namespace", "shop")
ROLE = owned(manifest("ClusterRole", "role", RBAC), "web", "shop")
KEPT_ROLE = owned(manifest("ClusterRole", "role", RBAC, annotations={KEEP: "true"}), "web", "shop")
RECORD = "sh.helm.release.v1.web.v1"
HELD = {"finalizers": ["example.com/never"]}
WAITING = {
    "due": {},
    "pending": {"resourceDeleteConditions": {"duration": "2d"}, "schedule": "@daily"},
    "undated": {"resourceDeleteConditions": {"duration": "2d"}, "suspend": True},
}


@pytest.mark.parametrize("waiting", WAITING)
@pytest.mark.parametrize(
    ("found", "code"),
    [
        ([record("web", "shop", **HOOKS)], "HelmHooks"),
        ([record("web", "shop", status="pending-upgrade")], "HelmBusy"),
        ([record("web", "shop", labels={"helm.toolkit.fluxcd.io/name": "web"})], "Managed"),
        ([record("web", "shop", KEPT_ROLE), KEPT_ROLE], "Dependent"),
    ],
)
def test_kept_release_holds_its_namespace_only_in_a_cleaner_that_selects_it(found, code, waiting):
    spec = ALLOWED | WAITING[waiting]
    entries = scan_objects(cleaner_manifest(HOMES, RELEASES, **spec), [HOME, *found])
    assert [(one.code, one.delete_after) for one in entries.values()] == [("Dependent", None), (code, None)]
    assert "Release shop/web" in entries["shop"].reason
    assert scan_objects(cleaner_manifest(HOMES, **spec), [HOME, *found])["shop"].state != "Kept"


@pytest.mark.parametrize("waiting", WAITING)
def test_any_kept_match_holds_its_namespace(waiting):
    typo = manifest("ConfigMap", "typo", namespace="shop", annotations={f"{PREFIX}/propagation-policy": "typo"})
    cleaner = cleaner_manifest(HOMES, {"kind": "ConfigMap"}, **ALLOWED, **WAITING[waiting])
    assert [one.code for one in scan_objects(cleaner, [HOME, typo]).values()] == ["Marker", "Dependent"]


def test_kept_release_holds_its_current_record_but_not_an_old_one():
    found = [record("web", "shop", status="superseded"), record("web", "shop", version=2, **HOOKS)]
    entries = scan_objects(cleaner_manifest(RELEASES, {"kind": "Secret"}), found)
    assert (entries[RECORD].code, entries["sh.helm.release.v1.web.v2"].code) == ("Due", "Dependent")


@pytest.mark.parametrize("waiting", WAITING)
def test_what_goes_in_the_same_run_is_not_said_to_stay(waiting):
    kept = owned(manifest("ConfigMap", "kept", namespace="shop"), "web", "shop")
    listed = manifest("ConfigMap", "kept", annotations={"helm.sh/resource-policy": "keep"})
    found = [HOME, ROLE, kept, record("web", "shop", ROLE, listed)]

    def staying(*selectors):
        entries = scan_objects(cleaner_manifest(*selectors, **ALLOWED, **WAITING[waiting]), found).values()
        return [one.reason.partition("stays behind: ")[2].partition(";")[0] for one in entries]

    assert (staying(HOMES), staying(RELEASES)) == (["ClusterRole role"], ["ConfigMap shop/kept"])
    assert staying(HOMES, RELEASES) == ["", ""]


@pytest.mark.parametrize("waiting", ["due", "pending"])
def test_record_with_our_ttl_label_points_to_release_and_holds_nothing(waiting):
    found = [HOME, record("web", "shop", labels={f"{PREFIX}/expires": "2027-01-01"})]
    anything = {"kind": "*", "expired": True}
    (held,) = scan_objects(cleaner_manifest(anything), found).values()
    assert (held.code, "kind: Release" in held.reason) == ("Managed", True)
    assert not scan_objects(cleaner_manifest(anything, action="Transform", patch="metadata: {labels: {a: b}}"), found)
    for taker in (RELEASES, HOMES):
        entries = scan_objects(cleaner_manifest(anything, taker, **ALLOWED, **WAITING[waiting]), found)
        assert (entries[RECORD].state, {one.state for one in entries.values()} & {"Kept"}) == ("Pending", set())


def test_run_and_explain_keep_one_namespace_and_the_others_come_back_with_their_releases(world):
    homes = {name: f"{world.name}-{name}" for name in ("hooked", "both", "alone")}
    mine, roles = {"labelSelector": f"test={world.name}"}, {}
    for name, home in homes.items():
        world.create(manifest("Namespace", home, labels={"test": world.name}))
        roles[name] = world.create(owned(manifest("ClusterRole", home, RBAC), name, home))
        world.callback(world.remove, roles[name])
        member = world.create(owned(manifest("ConfigMap", "member", namespace=home), name, home))
        world.create(manifest("ConfigMap", "other", namespace=home))
        more = {"labels": {"test": world.name} if name != "alone" else {}} | (HOOKS if name == "hooked" else {})
        world.create(record(name, home, roles[name], member, **more))
    world.cleaner(HOMES | mine, RELEASES | mine, storeResourcePath=str(world.folder), **ALLOWED)
    found = explain(world.cluster, NAMESPACE, None, homes["hooked"], world.now)
    assert (found.outlook, found.cleaners[0].code) == ("Staying", "Dependent")
    assert explain(world.cluster, RELEASE, homes["hooked"], "hooked", world.now).outlook == "Staying"

    entries = by_name(world.run().report)
    assert [entries[name].code for name in ("hooked", homes["hooked"], "both")] == ["HelmHooks", "Dependent", "Deleted"]
    assert ["stays behind" in entries[homes[name]].reason for name in ("both", "alone")] == [False, True]
    assert [world.exists(role) for role in roles.values()] == [True, False, True]
    wait_for(lambda: not any(world.cluster.get(NAMESPACE, None, homes[name]) for name in ("both", "alone")), timeout=90)

    gone = explain(world.cluster, RELEASE, homes["alone"], "alone", world.now)
    assert ("release" in gone.traces[0].restore, gone.notes) == (True, [])
    back = restore(world.cluster, world.key, world.now, only=["release/alone"], namespace=homes["alone"])
    names = [homes["alone"], "member", "sh.helm.release.v1.alone.v1", "alone"]
    assert [(one.ref.name, one.code) for one in back] == [(name, "Restored") for name in names]
    assert all(one.ok for one in restore(world.cluster, world.key, world.now, only=[f"namespace/{homes['both']}"]))
    assert world.get(roles["both"])
    assert "can still delete" in command(world, "keep", "release/hooked", "-n", homes["hooked"]).stderr


def test_stuck_members_are_followed_but_not_what_is_inside_their_namespace(world):
    home = f"{world.name}-own"
    members = [
        manifest("Namespace", home),
        manifest("ConfigMap", "lock", namespace=home, metadata=HELD),
        manifest("PersistentVolumeClaim", "data", spec=claim_spec(), metadata=HELD),
        manifest("ConfigMap", "plain"),
    ]
    members = [world.create(owned(member, "web", world.name)) for member in members]
    world.create(record("web", world.name, *members))
    world.cleaner(RELEASES | {"namespace": world.name}, allowProtectedKinds=["Namespace", "PersistentVolumeClaim"])
    assert world.run().report.spec.terminating is None
    for _ in range(2):
        listed = world.run(after=timedelta(hours=1)).report.spec.terminating
        assert {one.resource.name for one in listed} == {home, "data"}
    for member in members[1:3]:
        world.patch(member, {"metadata": {"finalizers": None}})


def test_release_of_a_helm_release_is_in_the_history(world):
    group = "helm.toolkit.fluxcd.io"
    world.create(crd_manifest(group, "HelmRelease"))
    wait_for(lambda: world.cluster.catalog().get(group, "HelmRelease"), "the CRD")
    world.create(record("web", world.name, world.create(owned(manifest("ConfigMap", "member"), "web", world.name))))
    status = {"storageNamespace": world.name, "history": [{"name": "web", "namespace": world.name, "version": 1}]}
    holder = flux("HelmRelease", status=status)
    holder = world.create(holder | {"metadata": holder["metadata"] | {"namespace": world.name}})
    world.callback(world.patch, holder, {"metadata": {"finalizers": None}})
    selector = {"group": group, "kind": "HelmRelease", "namespace": world.name}
    world.cleaner(selector, storeResourcePath=str(world.folder), schedule="@daily")
    assert explain(world.cluster, RELEASE, world.name, "web", world.now).outlook == "Going"

    assert by_name(world.run().report)["apps"].code == "Deleted"
    (went,) = history(world)
    assert {(ref["kind"], ref["name"]) for ref in went["goesWith"]} == {
        ("ConfigMap", "member"),
        ("Secret", RECORD),
        ("Release", "web"),
    }

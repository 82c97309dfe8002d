"""Tests installing with kustomize and Helm on a cluster that has no Cleaner CRD yet."""

import json
import shutil

import pytest

from cleaner.api.catalog import CLEANER, CRD
from cleaner.api.names import GROUP
from cleaner.sandbox.control_plane import ControlPlane
from cleaner.sandbox.processes import wait_for
from tests.support.build import cleaner_manifest, crd_manifest, manifest
from tests.support.installing import CHART, EVERY_OPTION, ROOT, helm, install, pod_template, start_pod
from tests.support.operating import run_now
from tests.support.world import World

CRDS = [
    f"{plural}.{GROUP}"
    for plural in ("cleaners", "reports", "historychunks", "namespacedreports", "namespacedcleaners")
]


@pytest.fixture(scope="module")
def own_plane():
    with ControlPlane(controllers=None) as plane:
        plane.install_crds([crd_manifest("monitoring.coreos.com", k) for k in ("ServiceMonitor", "PrometheusRule")])
        yield plane


@pytest.fixture
def world(own_plane, tmp_path):
    with World(own_plane, tmp_path) as world:
        yield world
    own_plane.kubectl("delete", "--ignore-not-found", "crd", *CRDS)


def served(world):
    wait_for(lambda: all(world.cluster.catalog().get(GROUP, kind) for kind in ("Cleaner", "Report")), "the CRDs")


def assert_restricted(world, template):
    world.plane.kubectl("label", "namespace", world.name, "pod-security.kubernetes.io/enforce=restricted")
    pod = manifest("Pod", "probe", namespace=world.name, spec=template["spec"])
    world.plane.kubectl("create", "--dry-run=server", "-f", "-", stdin=json.dumps(pod))
    (container,) = template["spec"]["containers"]
    assert container["securityContext"].pop("readOnlyRootFilesystem")
    del container["securityContext"]
    refusal = world.plane.kubectl("create", "--dry-run=server", "-f", "-", stdin=json.dumps(pod), check=False)
    assert "violates PodSecurity" in refusal.stderr


def test_kustomize_installs_an_operator_that_does_the_main_job(world):
    assert not world.plane.kubectl("apply", "-k", str(ROOT / "deploy")).stderr
    served(world)
    assert_restricted(world, pod_template(world.plane, "cleaner-system"))
    start_pod(world, "cleaner-system")
    doomed, cleaner = world.config_map("doomed"), world.cleaner(resourceDeleteConditions={"occurrences": 1})

    assert run_now(world, cleaner)["summary"]["pending"] == 1
    status = run_now(world, cleaner)

    assert not world.exists(doomed)
    assert "uncheckedKinds" not in status


def test_helm_upgrades_the_crds_and_leaves_them_with_the_history_and_the_backups(world):
    release = ("mine", "--namespace", world.name)
    older = shutil.copytree(CHART, world.folder / "older")
    crd = older / "files/crds/cleaners.yaml"
    crd.write_text(crd.read_text().replace("name: Schedule", "name: Older"))
    helm("install", *release, older, plane=world.plane)
    served(world)
    world.config_map("counted")
    world.cleaner(action="Scan")
    world.run()
    assert "Older" in str(world.cluster.get(CRD, None, CRDS[0])["spec"])

    helm("upgrade", *release, CHART, plane=world.plane, values=EVERY_OPTION)

    assert "Older" not in str(world.cluster.get(CRD, None, CRDS[0])["spec"])
    for component in ("operator", "dashboard"):
        assert_restricted(world, pod_template(world.plane, world.name, component))

    helm("uninstall", *release, plane=world.plane)

    left = world.plane.kubectl("get", "deploy,pvc,clusterrole", "-A", "-l", "app.kubernetes.io/instance=mine", "-oname")
    assert left.stdout.split() == ["persistentvolumeclaim/mine-cleaner-backups"]
    assert [entry.occurrences for entry in world.report().entries] == [1]


def test_helm_takes_over_k8s_cleaners_crds_only_when_told_to(world):
    theirs = [crd_manifest(GROUP, kind, scope="Cluster") for kind in ("Cleaner", "Report")]
    for crd in theirs:
        crd["spec"]["versions"][0]["name"] = "v1alpha1"
    world.plane.install_crds(theirs)
    world.cluster.create(CLEANER, cleaner_manifest(name="theirs"))
    command = ("install", "heir", CHART, "--namespace", world.name)

    assert "invalid ownership metadata" in helm(*command, plane=world.plane, check=False).stderr
    helm(*command, "--take-ownership", "--force-conflicts", plane=world.plane)

    assert "activeRun" in str(world.cluster.get(CRD, None, CRDS[0])["spec"])
    assert world.cluster.get(CLEANER, None, "theirs")


def test_on_openshift_the_pods_leave_their_ids_to_the_cluster(world):
    constraints = crd_manifest("security.openshift.io", "SecurityContextConstraint", scope="Cluster")
    world.plane.install_crds([constraints])
    world.callback(world.plane.kubectl, "delete", "crd", constraints["metadata"]["name"])
    namespace = install(world, EVERY_OPTION)
    for component in ("operator", "dashboard"):
        template = pod_template(world.plane, namespace, component)
        # What restricted-v2 asks for beyond the restricted level of Pod Security.
        for part in (template["spec"], *template["spec"]["containers"]):
            assert not {"runAsUser", "runAsGroup", "fsGroup", "seLinuxOptions"} & set(part["securityContext"])
        assert_restricted(world, template)

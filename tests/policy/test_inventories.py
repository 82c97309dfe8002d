"""Tests which kept objects hold an Application or a Flux resource. The cases follow each tool's finalizer."""

import pytest

from cleaner.api.names import KEEP
from tests.support.build import cleaner_manifest, crd_manifest, manifest, scan_objects
from tests.support.gitops import application, flux, tracked

FLUX = "kustomize.toolkit.fluxcd.io"
OPTIONS = "argocd.argoproj.io/sync-options"
OURS = {f"{FLUX}/name": "apps", f"{FLUX}/namespace": "flux-system"}
RELEASE = {"meta.helm.sh/release-name": "shop-apps", "meta.helm.sh/release-namespace": "shop"}
REMOTE = {"destination": {"name": "prod"}}
INSTALLED = {"storageNamespace": "flux-system", "history": [{"name": "shop-apps", "namespace": "shop", "version": 1}]}


def kept(annotations=None, labels=None, kind="ConfigMap", name="member", namespace="shop", **more):
    marked = {KEEP: "true"} | (annotations or {})
    return manifest(kind, name, namespace=namespace, annotations=marked, labels=labels, **more)


def argo(member, *, listed=True, mark="apps", **more):
    holder = application("apps", *[member] * listed, namespace="argocd", **more)
    return holder, tracked(member, mark) if mark else member


def kustomization(member, **spec):
    return flux("Kustomization", member, **{"prune": True} | spec), member


def helm_release(member, *listed, status=INSTALLED, **spec):
    return flux("HelmRelease", *listed, status=status, **spec), member


CRD = crd_manifest("example.com", "Thing")
ROLE = kept(labels=OURS, kind="ClusterRole", name="a:b", namespace=None, api_version="rbac.authorization.k8s.io/v1")
HOLDING = {
    "listed": argo(kept(), mark=None),
    "tracked before the status lists it": argo(kept(), listed=False),
    "tracked from a team's namespace": argo(kept(), listed=False, mark="argocd_apps"),
    "background finalizer": argo(kept(), finalizer="resources-finalizer.argocd.argoproj.io/background"),
    "Prune=false": argo(kept({OPTIONS: "Prune=false"})),
    "Delete=confirm": argo(kept({OPTIONS: "Delete=confirm"})),
    "Delete=false on the Application": argo(kept(), spec={"syncPolicy": {"syncOptions": ["Delete=false"]}}),
    "this cluster under another name": argo(kept(), spec=REMOTE),
    "prune": kustomization(kept(labels=OURS)),
    "a role with a colon": kustomization(ROLE),
    "deletionPolicy": kustomization(kept(labels=OURS), prune=False, deletionPolicy="WaitForTermination"),
    "Helm's keep under a Kustomization": kustomization(kept({"helm.sh/resource-policy": "keep"}, OURS)),
    "a release without an inventory": helm_release(kept(RELEASE)),
    "a release by its spec": helm_release(kept(RELEASE), status={}, targetNamespace="shop"),
    "Flux's prune under Helm": helm_release(kept(RELEASE | {f"{FLUX}/prune": "disabled"})),
    "a record": helm_release(kept(kind="Secret", name="sh.helm.release.v1.shop-apps.v1", namespace="flux-system")),
}
NOT_HOLDING = {
    "another finalizer": argo(kept(), finalizer="example.com/other"),
    "another Application's": argo(kept(), listed=False, mark="other"),
    "Delete=false": argo(kept({OPTIONS: "Prune=false, Delete=false"})),
    "Helm's keep under Argo CD": argo(kept({"helm.sh/resource-policy": "keep"})),
    "a CRD": argo(CRD),
    "a namesake of what is in another cluster": argo(kept(), mark=None, spec=REMOTE),
    "no prune": kustomization(kept(labels=OURS), prune=False),
    "Orphan": kustomization(kept(labels=OURS), deletionPolicy="Orphan"),
    "suspended": kustomization(kept(labels=OURS), suspend=True),
    "taken over": kustomization(kept(labels=OURS | {f"{FLUX}/name": "other"})),
    "prune: disabled": kustomization(kept(labels=OURS | {f"{FLUX}/prune": "disabled"})),
    "ssa: Ignore": kustomization(kept({f"{FLUX}/ssa": "Ignore"}, OURS)),
    "a suspended release": helm_release(kept(RELEASE), suspend=True),
    "Helm's keep": helm_release(kept(RELEASE | {"helm.sh/resource-policy": "keep"})),
    "from crds/": helm_release(CRD, CRD),
}


def code_of(root, *others, **spec):
    selector = {"group": root["apiVersion"].rpartition("/")[0], "kind": root["kind"]}
    return scan_objects(cleaner_manifest(selector, **spec), [root, *others])[root["metadata"]["name"]].code


@pytest.mark.parametrize("case", [*HOLDING, *NOT_HOLDING])
def test_only_what_the_tool_would_delete_holds_it(case):
    assert code_of(*(HOLDING | NOT_HOLDING)[case]) == ("Dependent" if case in HOLDING else "Due")


def test_it_holds_what_would_take_the_application_and_is_followed_through_an_app_of_apps():
    inner, member = argo(kept())
    generator = manifest("ApplicationSet", "previews", "argoproj.io/v1", namespace="argocd")
    outer = application("all", inner, namespace="argocd", owners=[generator])
    assert (code_of(generator, outer, inner, member), code_of(generator, outer, inner)) == ("Dependent", "Due")


def test_a_spared_object_holds_if_its_namespace_is_a_member():
    spared, home = kept({OPTIONS: "Delete=false"}), manifest("Namespace", "shop")
    holder = application("apps", spared, home, namespace="argocd")
    assert code_of(holder, spared, home, allowProtectedKinds=["Namespace"]) == "Dependent"


@pytest.mark.parametrize("junk", [None, 7, "text", [7], {"resources": 7, "inventory": [], "history": [7]}])
@pytest.mark.parametrize("holder", [argo(kept())[0], flux("Kustomization"), flux("HelmRelease")])
def test_a_malformed_spec_or_status_is_no_error(holder, junk):
    assert code_of(holder | {"spec": junk, "status": junk}) == "Due"


def test_a_replica_sets_copy_of_an_annotation_does_not_make_it_managed():
    owner = manifest("Deployment", "web", "apps/v1", namespace="shop", annotations=RELEASE)
    owner = tracked(owner, "apps")
    copy = manifest("ReplicaSet", "web-1", "apps/v1", namespace="shop", owners=[owner])
    copy["metadata"]["annotations"] = owner["metadata"]["annotations"]
    spec = {"keepManaged": ["Helm", "ArgoCD"]}
    assert (code_of(owner, copy, **spec), code_of(copy, owner, **spec)) == ("Managed", "Due")

"""Each rule that puts an object in doubt, beside the nearest case that is sure waste."""

import pytest
import yaml

from cleaner.api.names import KEEP, UNUSED
from cleaner.selection.unused import rights
from tests.selection.unused.judging import DOUBT, USED, WASTE, entries, entry_of, judged, standing
from tests.selection.unused.objects import (
    HERE,
    RBAC,
    THERE,
    account,
    as_account,
    binding,
    budget,
    claim,
    config_map,
    container,
    controller,
    idle,
    job,
    make,
    pod,
    policy,
    reads,
    rule,
    secret,
    service,
    storage_class,
    template,
    workload,
)
from tests.support.build import crd_manifest, manifest
from tests.support.installing import CHART, helm

READS, CREATES = rule("get", "configmaps secrets"), rule("create", "pods")
ADMIN = rule("*", "*", "*")
WIDGETS = crd_manifest("example.com", "Widget")


def far(*rules, **more):
    """A controller in another namespace, with rights in all."""
    return controller(*rules, namespace=THERE, bound_in="*", **more)


@pytest.mark.parametrize(
    ("obj", "right"),
    [
        (config_map("a"), rule("get", "configmaps")),
        (config_map("a"), rule("watch", "*")),
        (secret("a"), rule("list", "secrets", "*")),
        (secret("a"), CREATES),
        (claim("a"), CREATES),
        (claim("a"), rule("*", "statefulsets", "apps")),
        (account("a"), rule("create", "jobs", "batch")),
        (policy("a"), rule("create", "deployments", "apps")),
        (budget("a"), CREATES),
        (make("Role", "a"), rule("create", "rolebindings", RBAC)),
        (binding("a", subjects=as_account("later")), rule("create", "serviceaccounts")),
    ],
)
def test_a_right_counts_for_a_workload_that_runs_here_or_is_bound_here(obj, right):
    assert judged(obj) == WASTE
    assert judged(obj, *controller(right)) == DOUBT
    assert judged(obj, *controller(right, bound_in="*")) == DOUBT
    assert judged(obj, *controller(right, namespace=THERE, bound_in=HERE)) == DOUBT
    assert judged(obj, *controller(right, bound_in=THERE)) == WASTE
    assert judged(obj, *far(right)) == WASTE
    assert judged(obj, *controller(right)[:-1]) == WASTE, "nothing runs as the account"


@pytest.mark.parametrize(
    ("obj", "right"),
    [
        (config_map("a"), rule("get", "secrets")),
        (secret("a"), rule("get", "configmaps")),
        (secret("a"), rule("create delete", "secrets")),
        (secret("a"), rule("get", "secrets", "example.com")),
        (secret("a"), rule("get", "secrets") | {"resourceNames": ["b"]}),
        (claim("a"), rule("get list delete", "pods")),
        (claim("a"), rule("create", "pods/exec")),
        (service("a"), ADMIN),
    ],
)
def test_other_rights_raise_no_doubt(obj, right):
    assert judged(obj, *controller(right)) == WASTE


def test_the_reason_names_the_longest_lived_workload_and_says_how_to_lift_the_doubt():
    cron = make("CronJob", "nightly", spec={"jobTemplate": job("a", serviceAccountName="robot")})
    entry = entry_of(config_map("a"), *controller(READS), cron)
    assert entry.state == "Kept"
    assert entry.reason.startswith(f"CronJob {HERE}/nightly may read any ConfigMap here; ")
    assert f"{UNUSED}=true" in entry.reason


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        (as_account("default")[0], DOUBT),
        ({"kind": "User", "name": f"system:serviceaccount:{HERE}:default"}, DOUBT),
        ({"kind": "Group", "name": f"system:serviceaccounts:{HERE}"}, DOUBT),
        ({"kind": "Group", "name": "system:serviceaccounts"}, DOUBT),
        ({"kind": "Group", "name": "system:authenticated"}, DOUBT),
        ({"kind": "Group", "name": f"system:serviceaccounts:{THERE}"}, WASTE),
        ({"kind": "Group", "name": "developers"}, WASTE),
    ],
)
def test_each_way_to_bind_an_account(subject, expected):
    assert judged(config_map("a"), pod("web"), binding("b", "view", [subject])) == expected


def test_default_and_aggregated_roles_have_their_rules_in_manifests_too():
    def with_role(name, *more):
        return judged(secret("a"), pod("web"), binding("b", name, as_account("default")), *more)

    assert [with_role(name) for name in ("cluster-admin", "edit", "view", "missing")] == [DOUBT, DOUBT, WASTE, WASTE]
    labels = {"part": "yes"}
    whole = make(
        "ClusterRole", "whole", labels=labels, aggregationRule={"clusterRoleSelectors": [{"matchLabels": labels}]}
    )
    assert with_role("whole", whole) == WASTE
    assert with_role("whole", whole, make("ClusterRole", "part", labels=labels, rules=[READS])) == DOUBT


def test_a_pod_template_in_a_custom_resource_is_a_workload():
    rollout = make("Widget", "web", spec={"template": template("web", serviceAccountName="robot")})
    assert judged(config_map("a"), *controller(READS)[:-1], rollout) == DOUBT


def test_an_operator_that_only_borrows_an_account_here_does_not_work_here():
    def bound(right):
        subjects = [{"kind": "ServiceAccount", "namespace": THERE, "name": "robot"}]
        return make("Role", "r", rules=[right]), binding("r", "r", subjects, role_kind="Role")

    assert judged(claim("a"), *far(ADMIN), *bound(rule("impersonate", "serviceaccounts"))) == WASTE
    assert judged(claim("a"), *far(ADMIN), *bound(rule("get", "pods"))) == DOUBT


@pytest.mark.parametrize(
    "build",
    [secret, service, storage_class, idle, lambda name: make("ClusterRole", name), lambda n: make("Namespace", n)],
)
def test_cluster_wide_rights_count_for_what_is_labelled_as_the_same_application(build):
    obj = build("a")
    obj["metadata"]["labels"] = {"app.kubernetes.io/part-of": "mesh"}
    assert judged(obj, *far(ADMIN, labels={"app.kubernetes.io/name": "mesh"})) == DOUBT
    assert judged(obj, *far(ADMIN, labels={"app.kubernetes.io/name": "other"})) == WASTE
    assert judged(obj, *far(rule("get", "pods"), labels={"app.kubernetes.io/name": "mesh"})) == WASTE


def test_cluster_wide_rights_count_for_a_name_or_a_label_in_the_workloads_settings():
    told = container(
        args=["--pull-secret=registry", "--app=x"], env=[{"name": "LABEL", "value": "example.org/load_me"}]
    )
    assert judged(secret("registry"), *far(READS, **told)) == DOUBT
    assert judged(secret("a", labels={"example.org/load_me": "1"}), *far(READS, **told)) == DOUBT
    assert judged(secret("a", labels={"app": "y"}), *far(READS, **told)) == WASTE
    assert judged(secret("registry"), *controller(READS, namespace=THERE, **told)) == WASTE
    settings = config_map("settings", namespace=THERE, data={"pullSecret": "registry"})
    assert judged(secret("registry"), *far(READS, **reads("settings")), settings) == DOUBT


def test_an_operator_may_have_made_what_is_named_or_labelled_after_its_custom_resource():
    operator = [WIDGETS, *far(READS, CREATES, rule("watch", "widgets", "example.com"))]
    for obj in (
        secret("admin.orders-db.credentials"),
        claim("data-orders-db-0"),
        secret("a", labels={"of": "orders-db"}),
    ):
        assert judged(obj, *operator, make("Widget", "orders-db")) == DOUBT
        assert judged(obj, *operator, make("Widget", "orders-db", THERE)) == WASTE
        assert judged(obj, *operator, make("Widget", "order")) == WASTE
        assert judged(obj, WIDGETS, *far(READS, CREATES), make("Widget", "orders-db")) == WASTE


def test_a_controller_may_look_for_a_label_of_its_own_domain():
    marked, running = secret("a", labels={"plugins.example.com/kind": "x"}), far(rule("get", "widgets", "example.com"))
    assert judged(marked, WIDGETS, *running) == DOUBT
    assert judged(marked, WIDGETS, *running[:-1]) == WASTE
    assert judged(secret("a", labels={"example.org/kind": "x"}), WIDGETS, *running) == WASTE


def generation(suffix, day=1, labels=None):
    return config_map(f"web-{suffix}", labels=labels, metadata={"creationTimestamp": f"2026-01-0{day}T00:00:00Z"})


def test_a_generation_with_a_hash_suffix_is_in_doubt_only_while_its_labels_can_find_it():
    reader, labels = controller(READS), {"team": "a"}
    assert judged(generation("5g8h2mk4tc"), *reader) == WASTE
    assert judged(generation("5g8h2mk4tc", 1, labels), *reader) == DOUBT
    assert judged(generation("5g8h2mk4tc", 1, labels), *reader, generation("b7d9k6f2hm", 2, labels)) == WASTE
    assert judged(generation("5g8h2mk4tc", 2, labels), *reader, generation("b7d9k6f2hm", 1, labels)) == DOUBT


def test_another_hash_is_superseded_only_by_a_later_generation_that_is_in_use():
    reader, user = controller(READS), pod("web", **reads("web-77ab01cd"))
    assert judged(generation("3fa9c21b", 1), *reader, generation("77ab01cd", 2)) == DOUBT
    assert judged(generation("3fa9c21b", 1), *reader, generation("77ab01cd", 2), user) == WASTE
    assert judged(generation("3fa9c21b", 3), *reader, generation("77ab01cd", 2), user) == DOUBT


@pytest.mark.parametrize("suffix", ["2456789245", "5d8f7c9b64", "production", "v2"])
def test_numbers_and_words_are_no_hashes(suffix):
    assert judged(generation(suffix), *controller(READS), generation("b7d9k6f2hm", 2)) == DOUBT


def test_a_crd_is_in_doubt_while_another_of_its_domain_is_in_use():
    empty, granted = (
        crd_manifest("hub.example.com", "Plan"),
        make("Role", "r", rules=[rule("get", "widgets", "example.com")]),
    )
    assert judged(empty, WIDGETS) == WASTE
    assert judged(empty, WIDGETS, make("Widget", "a")) == judged(empty, WIDGETS, granted) == DOUBT
    assert judged(crd_manifest("example.org", "Plan"), WIDGETS, make("Widget", "a")) == WASTE
    others = crd_manifest("b.x-k8s.io", "Other"), manifest("Other", "a", "b.x-k8s.io/v1")
    assert judged(crd_manifest("a.x-k8s.io", "Plan"), *others) == WASTE


def test_a_crd_is_in_doubt_if_its_controller_may_have_it_by_a_wildcard():
    empty = crd_manifest("backups.io", "Plan")
    assert judged(empty, *far(ADMIN)) == DOUBT
    assert judged(empty, *far(ADMIN)[:-1]) == judged(empty, *far(rule("*", "*"))) == WASTE
    another = ADMIN, rule("get", "widgets", "example.com")
    assert judged(empty, WIDGETS, *far(*another)) == WASTE, "it is the controller of other CRDs"
    assert judged(empty, WIDGETS, *far(*another, name="backups-server")) == DOUBT


def revision(status, build=secret, namespace=HERE):
    return build(f"release-{status}", namespace=namespace, labels={"owner": "helm", "name": "shop", "status": status})


@pytest.mark.parametrize("obj", [config_map("a"), idle("a"), make("ClusterRole", "a"), job("a", "Complete")])
def test_a_member_of_a_live_helm_release_is_in_doubt(obj):
    marks = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": HERE}
    member = obj | {"metadata": obj["metadata"] | {"annotations": marks}}
    for live in revision("deployed"), revision("failed"), revision("pending-upgrade"), revision("deployed", config_map):
        assert judged(member, live) == DOUBT
    assert judged(obj, revision("deployed")) == judged(member) == WASTE
    assert judged(member, revision("superseded"), revision("uninstalled")) == WASTE
    assert judged(member, revision("deployed", namespace=THERE)) == WASTE


def test_what_a_hook_of_a_live_release_leaves_is_in_doubt_but_not_its_job():
    marks = {"labels": {"app.kubernetes.io/instance": "shop"}, "annotations": {"helm.sh/hook": "pre-install"}}
    assert judged(secret("a", **marks), revision("deployed")) == DOUBT
    done = job("a", "Complete")
    assert judged(done | {"metadata": done["metadata"] | marks}, revision("deployed")) == WASTE


def test_what_argo_cd_lists_or_tracks_is_in_doubt():
    listed = [{"kind": "ConfigMap", "namespace": HERE, "name": "a"}]
    listed += [{"group": RBAC, "kind": "ClusterRole", "namespace": HERE, "name": "a"}]
    application = make("Application", "shop", THERE, status={"resources": listed})
    assert judged(config_map("a"), application) == judged(make("ClusterRole", "a"), application) == DOUBT
    assert judged(secret("a"), application) == judged(config_map("a", namespace=THERE), application) == WASTE
    tracked = {"argocd.argoproj.io/tracking-id": f"shop:/ConfigMap:{HERE}/a"}
    assert judged(config_map("a", annotations=tracked)) == DOUBT
    assert judged(config_map("copy", annotations=tracked)) == WASTE


def test_what_flux_lists_is_in_doubt_and_its_label_counts_only_if_it_runs_elsewhere():
    ids = f"{HERE}_a__ConfigMap", f"_team__a_{RBAC}_ClusterRole", "nonsense"
    flux = make("Kustomization", "shop", THERE, status={"inventory": {"entries": [{"id": one} for one in ids]}})
    assert judged(config_map("a"), flux) == judged(make("ClusterRole", "team:a"), flux) == DOUBT
    dropped = config_map("b", labels={"kustomize.toolkit.fluxcd.io/name": "shop"})
    assert (judged(dropped, flux), judged(dropped)) == (WASTE, DOUBT)


@pytest.mark.parametrize("mark", [{"annotations": {UNUSED: "true"}}, {"labels": {"kor/used": "false"}}])
def test_a_person_can_lift_doubt_and_nothing_else(mark):
    checked, reader = config_map("a", **mark), controller(READS)
    assert judged(checked, *reader) == WASTE
    assert judged(checked, *reader, pod("web", **reads("a"))) == USED
    assert judged(checked, *reader, pod("broken", volumes="a")) == "Unknown"
    assert judged(config_map("kube-root-ca.crt", **mark), *reader) == USED
    checked["metadata"].setdefault("annotations", {})[KEEP] = "true"
    assert judged(checked, *reader) == "Kept"


@pytest.mark.parametrize(
    "mark", [{"annotations": {UNUSED: value}} for value in ("false", "", "yes")] + [{"labels": {"kor/used": "no"}}]
)
def test_another_value_lifts_nothing(mark):
    assert judged(config_map("a", **mark), *controller(READS)) == DOUBT


def test_our_own_charts_roles_are_not_waste():
    rendered = [obj for obj in yaml.safe_load_all(helm("template", "ours", CHART).stdout) if obj]
    assert any(obj["metadata"]["name"].endswith("-view") for obj in rendered)
    assert entries("ClusterRole", rendered) == entries("Role", rendered) == []


def test_rights_are_looked_up_once_for_each_account_and_not_for_each_object(monkeypatch):
    calls, held = [], rights.Rights.held
    monkeypatch.setattr(rights.Rights, "held", lambda *arguments: calls.append(1) or held(*arguments))
    names = [f"n{number}" for number in range(500)]
    running = [workload("Deployment", name, {"serviceAccountName": name}) for name in names]
    found = entries("Secret", [*running, *map(secret, names), *controller(CREATES)])
    assert {standing(entry) for entry in found} == {DOUBT}
    assert len(calls) <= 4 * len(names)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_workload_at_zero_may_be_asleep(kind):
    asleep, scaled = workload(kind, "a", replicas=0), f"{kind.lower()}s"
    assert judged(asleep, *controller(rule("patch", f"{scaled}/scale", "apps"))) == DOUBT
    assert judged(asleep, *controller(rule("update", scaled, "apps"))) == DOUBT
    assert judged(asleep, *controller(rule("get", scaled, "apps"))) == WASTE
    asleep["metadata"]["labels"] = {"cleaner.projectsveltos.io/wake-replicas": "3"}
    assert judged(asleep) == USED


def test_any_annotation_of_a_pod_template_can_name_an_object():
    user = workload("Deployment", "web")
    user["spec"]["template"]["metadata"]["annotations"] = {"sidecar.istio.io/bootstrapOverride": "boot"}
    assert (judged(config_map("boot"), user), judged(config_map("other"), user)) == (USED, WASTE)


@pytest.mark.parametrize("said", [{"env": [{"name": "CLAIM", "value": "work"}]}, {"args": ["--claim=work"]}])
def test_a_command_line_can_name_a_pvc(said):
    user = pod("web", **container(**said))
    assert (judged(claim("work"), user), judged(claim("other"), user)) == (USED, WASTE)


@pytest.mark.parametrize(
    ("namespace", "kind", "name", "supplied"),
    [
        (HERE, "ClusterRole", "system:auth-delegator", True),
        (HERE, "ClusterRole", "auth-delegator", False),
        ("kube-system", "Role", "extension-apiserver-authentication-reader", True),
        ("kube-public", "Role", "system:controller:bootstrap-signer", True),
        (HERE, "Role", "extension-apiserver-authentication-reader", False),
    ],
)
def test_manifests_need_not_have_the_roles_of_kubernetes(namespace, kind, name, supplied):
    bound = binding("a", name, role_kind=kind)
    bound["metadata"]["namespace"] = namespace
    assert (judged(bound) == USED) == supplied

"""Tests the Helm chart as far as that is possible without a cluster."""

import json
import re
import tomllib

import pytest
import yaml

from cleaner.operator.main import Operator, Settings
from tests.support.build import cleaner_manifest
from tests.support.installing import CHART, EVERY_OPTION, ROOT, helm, rendered
from tests.support.promtool import promtool


def cleaners(*selectors, **spec):
    return {"cleaners": [{"name": "a", "spec": cleaner_manifest(*selectors, **spec)["spec"]}]}


@pytest.fixture(scope="module")
def objects():
    return {obj["kind"]: obj for obj in rendered(EVERY_OPTION, "blue")}


def test_the_chart_is_well_formed_and_has_the_packages_version():
    helm("lint", "--strict", CHART, values=EVERY_OPTION)
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert chart["version"] == chart["appVersion"] == version


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"rbac": {"teir": "read-only"}}, "teir"),
        ({"rbac": {"tier": "readonly"}}, "tier"),
        ({"rbac": {"tier": None}}, "tier"),
        ({"rbac": {"tier": "kinds"}}, "rbac.kinds"),
        ({"rbac": {"kinds": [{"apiGroups": ["batch"], "resources": ["jobs"]}]}}, "rbac.tier"),
        ({"rbac": {"tier": "kinds", "kinds": [{"apiGroups": ["batch"], "resources": ["Job"]}]}}, "resources"),
        ({"rbac": {"impersonate": [{"namespace": "team", "names": []}]}}, "names"),
        ({"restrictions": {"allowHosts": ["https://example.com"]}}, "allowHosts"),
        ({"restrictions": {"allowBackupPlaces": ["backups"]}}, "allowBackupPlaces"),
        ({"cleanerSelector": None}, "cleanerSelector"),
        ({"dashboard": {"enabled": True}}, "dashboard.tokenSecret"),
        (cleaners(resourceDeleteConditions={"ocurrences": 5}), "ocurrences"),
        (cleaners({"kind": "Pod", "namspace": "a"}), "namspace"),
        (cleaners({"kind": "Pod", "namespace": None}), "namespace"),
        (cleaners(action=None), "action"),
        (cleaners(resourceDeleteConditions=None), "resourceDeleteConditions"),
        ({"cleaners": [cleaners()["cleaners"][0] | {"suspend": True}]}, "suspend"),
        ({"cleaners": cleaners()["cleaners"] * 2}, "two are named a"),
    ],
)
def test_a_mistake_in_the_values_is_refused(values, named):
    done = helm("template", CHART, values=values, check=False)
    assert done.returncode
    assert named in done.stderr


def test_with_no_cluster_a_cleaner_is_an_ordinary_resource_and_its_text_is_not_a_template():
    values = cleaners({"kind": "Pod", "evaluate": "t = {{1}}\n-- é"}, startingDeadlineSeconds=10_000_000)
    (cleaner,) = (obj for obj in rendered(values) if obj["kind"] == "Cleaner")
    assert cleaner["spec"] == values["cleaners"][0]["spec"]
    assert "annotations" not in cleaner["metadata"]


@pytest.mark.parametrize(("version", "refused"), [("v1.29.15-eks-1", True), ("v1.30.0-gke.1", False)])
def test_admission_policies_say_which_kubernetes_they_need(version, refused):
    values = {"admission": {"requireServiceAccountRef": True}}
    done = helm("template", CHART, "--kube-version", version, values=values, check=False)
    assert (
        bool(done.returncode) == ("admission.requireServiceAccountRef needs Kubernetes 1.30" in done.stderr) == refused
    )


def test_history_values_become_flags_and_may_be_missing():
    values = {"history": {"retention": "180d", "maxSize": "128Mi", "archive": "s3://audit/prod"}}
    (deployment,) = (obj for obj in rendered(values) if obj["kind"] == "Deployment")
    flags = ["--history-archive=s3://audit/prod", "--history-max-size=128Mi", "--history-retention=180d"]
    assert set(deployment["spec"]["template"]["spec"]["containers"][0]["args"]) >= set(flags)
    assert rendered({"history": None})


def test_restrictions_can_be_set_one_by_one_on_a_release_from_before_them():
    """With --reuse-values, the other new values are missing, as a null makes them here."""
    restrictions = {"requireServiceAccount": None, "allowHosts": ["[::1]:9090"], "allowBackupPlaces": None}
    values = {"restrictions": restrictions, "admission": {"requireRightToImpersonate": None}}
    (deployment,) = (obj for obj in rendered(values) if obj["kind"] == "Deployment")
    assert deployment["spec"]["template"]["spec"]["containers"][0]["args"][3:] == ["--allow-host=[::1]:9090"]
    assert rendered({"restrictions": None})


def test_on_openshift_the_ids_that_the_user_chose_stay():
    values = {"podSecurityContext": {"runAsUser": 1000680000}}
    text = helm("template", CHART, "--api-versions=security.openshift.io/v1", values=values).stdout
    (deployment,) = (obj for obj in yaml.safe_load_all(text) if obj and obj["kind"] == "Deployment")
    context = deployment["spec"]["template"]["spec"]["securityContext"]
    assert (context["runAsUser"], "fsGroup" in context) == (1000680000, False)


def test_the_service_monitor_finds_the_operators_service_alone():
    objects = rendered(EVERY_OPTION)
    (monitor,) = (obj["spec"] for obj in objects if obj["kind"] == "ServiceMonitor")
    wanted = monitor["selector"]["matchLabels"].items()
    (service,) = (obj for obj in objects if obj["kind"] == "Service" and wanted <= obj["metadata"]["labels"].items())
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]


def test_each_alert_fires_when_its_trouble_lasts_and_not_before(objects, tmp_path):
    (tmp_path / "rules.yaml").write_text(json.dumps(objects["PrometheusRule"]["spec"]))
    promtool("check", "rules", "--lint-fatal", tmp_path / "rules.yaml")
    series = {
        'leader{job="blue-cleaner"}': "1x30 0x1500",
        'ready{job="blue-cleaner",cleaner_instance="a"}': "1x30 0x1500",
        'paused{job="blue-cleaner",cause="Paused"}': "0x30 1x1500",
        'paused{job="blue-cleaner",cause="Freeze"}': "1x1530",
        'paused{job="blue-cleaner",cause="UnreadableFreeze"}': "0x30 1x1500",
        'next_run_timestamp_seconds{job="blue-cleaner",cleaner_instance="a"}': "1800x1530",
        'history_dropped_records_total{job="blue-cleaner"}': "7x30 7+1x1500",
        'longest_terminating_seconds{job="blue-cleaner",cleaner_instance="a"}': "3000x30 86400x1500",
        'history_up{job="blue-cleaner"}': "1x30 0x1500",
        'api_requests_total{job="blue-cleaner",code="200"}': "0+60x1530",
        'api_requests_total{job="blue-cleaner",code="0"}': "0x30 0+60x1500",
    }
    firing = 'count(ALERTS{alertstate="firing"}) or vector(0)'
    alerts = len(objects["PrometheusRule"]["spec"]["groups"][0]["rules"])
    test = {
        "interval": "1m",
        "input_series": [{"series": f"k8s_cleaner_{name}", "values": values} for name, values in series.items()],
        "promql_expr_test": [
            {"expr": firing, "eval_time": time, "exp_samples": [{"labels": "{}", "value": count}]}
            for time, count in (("33m", 0), ("110m", alerts - 1), ("25h", alerts))
        ],
    }
    (tmp_path / "test.yaml").write_text(json.dumps({"rule_files": ["rules.yaml"], "tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yaml")


def test_grafana_and_the_alerts_ask_for_series_that_exist(objects, tmp_path, plane, monkeypatch):
    text = objects["ConfigMap"]["data"]["cleaner.json"]
    queries = [re.sub(r"\$__\w+", "5m", panel["targets"][0]["expr"]) for panel in json.loads(text)["panels"]]
    rules = [{"record": f"panel:{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "panels.yaml").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "panels.yaml")
    monkeypatch.setattr(plane.cluster.connection, "observe", plane.cluster.connection.observe)  # Put back afterwards.
    families = Operator(plane.cluster, Settings("blue")).metrics.registry.collect()
    served = {family.name + "_total" * (family.type == "counter") for family in families}
    assert set(re.findall(r"k8s_cleaner_\w+", text + str(objects["PrometheusRule"]))) <= served


def test_the_crd_of_namespaced_cleaners_comes_only_with_its_switch():
    def kinds(values):
        return {obj["spec"]["names"]["kind"] for obj in rendered(values) if obj["kind"] == "CustomResourceDefinition"}

    assert kinds({"namespacedCleaners": {"enabled": True}}) - kinds({}) == {"NamespacedCleaner"}

"""Tests that imported Cleaners select what kube-janitor's rules do, and no more."""

from datetime import timedelta
from itertools import product
from pathlib import Path

import jmespath
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from cleaner.api.times import format_time, parse_duration
from cleaner.kube.manifests import Manifests
from cleaner.kube_janitor.convert import convert
from cleaner.kube_janitor.kinds import Kinds
from cleaner.kube_janitor.rules import read_rules
from cleaner.scan import scan
from cleaner.validation import check_against, load_cleaner
from tests.support.build import NOW, manifest, scan_objects

SAMPLE = Path(__file__).with_name("rules.yaml")
API_VERSIONS = {"Deployment": "apps/v1", "CronJob": "batch/v1", "Widget": "example.com/v1"}
API_VERSIONS |= {"ControllerRevision": "apps/v1", "ClusterRole": "rbac.authorization.k8s.io/v1"}


def made(kind, name, age="30d", namespace="temp", **more):
    metadata = {"creationTimestamp": format_time(NOW - parse_duration(age))}
    namespace = None if kind in ("Namespace", "ClusterRole") else namespace
    if kind == "Namespace":  # The API server labels each one, and so does an offline scan.
        more["labels"] = more.get("labels", {}) | {"kubernetes.io/metadata.name": name}
    return manifest(kind, name, API_VERSIONS.get(kind, "v1"), namespace=namespace, metadata=metadata, **more)


def rule(name, resources, expression, ttl):
    return {"id": name, "resources": resources, "jmespath": expression, "ttl": ttl}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    def imported(*rules, deployment_time=None):
        path = tmp_path_factory.getbasetemp() / "janitor-rules.yaml"
        path.write_text(yaml.safe_dump({"rules": list(rules)}))
        return list(convert(read_rules(path), Kinds(), deployment_time))

    return imported


def due(results, objects):
    source = Manifests(objects)
    reports = [scan(load_cleaner(result.manifest), source, NOW).report for result in results if result.manifest]
    return {entry.resource.name for report in reports for entry in report.entries if entry.state == "Eligible"}


def janitor_deletes(rules, obj):
    """kube-janitor's documented behaviour, said as plainly as possible."""
    metadata, plural = obj["metadata"], f"{obj['kind'].lower()}s"
    namespace = metadata["name"] if plural == "namespaces" else metadata.get("namespace")
    if namespace in (None, "kube-system") or plural in ("events", "controllerrevisions"):
        return False
    fitting = (r for r in rules if {plural, "*"} & set(r["resources"]) and jmespath.search(r["jmespath"], obj))
    ttl = metadata.get("annotations", {}).get("janitor/ttl") or next((r["ttl"] for r in fitting), "forever")
    if ttl not in ("1d", "5d", "9d"):
        return False
    return metadata["creationTimestamp"] < format_time(NOW - parse_duration(ttl))


OBJECTS = [
    made(kind, f"o{number}", age, labels=labels, annotations=annotations, spec=spec)
    for number, (kind, age, labels, annotations, spec) in enumerate(
        product(
            ("Deployment", "CronJob", "Widget", "Namespace"),
            ("3d", "7d", "11d"),
            ({}, {"app": "a"}),
            ({}, {"janitor/ttl": "5d"}),
            ({"replicas": 0}, {"replicas": 2}),
        )
    )
]
EXPRESSIONS = [
    "`true`",
    "`false`",
    "metadata.labels.app",
    "!(metadata.labels.app)",
    "spec.replicas",
    "spec.suspend || spec.replicas",
    "spec.replicas && metadata.name",
    "spec | replicas == `0`",
    "length(metadata.labels || '')",
    "metadata.labels.app == 'a' || spec.replicas > `1`",
]
RESOURCES = ["*", "deployments", "cronjobs", "namespaces"]


def rule_lists(resources, expressions):
    parts = st.tuples(
        st.lists(st.sampled_from(resources), min_size=1, max_size=2),
        st.sampled_from(expressions),
        st.sampled_from(["1d", "5d", "9d", "0s", "forever"]),
    )
    return st.lists(parts.map(lambda part: rule("r", *part)), min_size=2, max_size=4)


@settings(max_examples=40)
@given(rule_lists(RESOURCES, EXPRESSIONS))
def test_cleaners_select_exactly_what_the_rules_do(imported, rules):
    assert due(imported(*rules), OBJECTS) == {o["metadata"]["name"] for o in OBJECTS if janitor_deletes(rules, o)}


@settings(max_examples=40)
@given(
    rule_lists(
        ["*", "deployments", "widgets"],
        ["`true`", "spec.replicas", 'metadata.labels.app == "a"', "'x'", "!spec.replicas"],
    )
)
def test_rules_that_cannot_be_carried_over_never_widen_the_others(imported, rules):
    assert due(imported(*rules), OBJECTS) <= {o["metadata"]["name"] for o in OBJECTS if janitor_deletes(rules, o)}


def test_star_skips_what_kube_janitor_skips_by_default(imported):
    skipped = [made(kind, kind.lower()) for kind in ("Event", "ControllerRevision", "ClusterRole")]
    skipped += [made("ConfigMap", "system", namespace="kube-system"), made("Namespace", "kube-system")]
    annotated = [obj | {"metadata": obj["metadata"] | {"annotations": {"janitor/ttl": "1d"}}} for obj in skipped]
    taken = [made("Widget", "widget"), made("Namespace", "empty"), made("PersistentVolumeClaim", "claim")]
    results = imported(rule("all", ["*"], "`true`", "1d"))
    assert due(results, skipped + taken) == {"widget", "empty", "claim"}
    assert due(results, annotated) == set()


def test_ttl_annotation_overrides_a_rule_and_an_expiry_date_does_not(imported):
    annotations = {
        "longer": {"janitor/ttl": "60d"},
        "forever": {"janitor/ttl": "forever"},
        "unreadable": {"janitor/ttl": "1D"},
        "blank": {"janitor/ttl": ""},
        "dated": {"janitor/expires": "2099-01-01"},
    }
    objects = [made("ConfigMap", name, annotations=given) for name, given in annotations.items()]
    assert due(imported(rule("all", ["configmaps"], "`true`", "1d")), objects) == {"blank", "dated"}


def test_annotations_work_without_a_rule_and_other_tools_markers_do_not(imported):
    objects = [
        made("Secret", "ttl", annotations={"janitor/ttl": "1d"}),
        made("Namespace", "dated", annotations={"janitor/expires": "2027-01-01T10:00"}),
        made("Secret", "other", annotations={"cleaner/ttl": "1d"}),
    ]
    assert due(imported(), objects) == {"ttl", "dated"}


def test_refused_rule_holds_later_ones_back_for_its_own_ttl_and_no_longer(imported):
    results = imported(rule("hook", ["configmaps"], "_context.dice", "9d"), rule("all", ["*"], "`true`", "1d"))
    objects = [made("ConfigMap", "young", "7d"), made("ConfigMap", "old", "11d"), made("Secret", "other", "7d")]
    assert due(results, objects) == {"old", "other"}
    assert "the earlier rule hook is refused" in results[1].notes[0]


@pytest.mark.parametrize(
    ("given_rule", "note"),
    [
        (rule("r", ["XXXdeployments"], "`true`", "1d"), "only lower-case plural names"),
        (rule("r", ["widgets"], "`true`", "1d"), "widgets is left out, since it is no built-in resource"),
        (rule("r", ["events"], "`true`", "1d"), "skips events by default"),
        (rule("r", ["persistentvolumes"], "`true`", "1d"), "skips cluster-scoped kinds"),
        (rule("r", ["pods"], 'status.phase != "Running"', "1d"), "write 'Running' for the value"),
        (rule("r", ["pods"], "_context.random_dice", "1d"), "_context has no key random_dice"),
    ],
)
def test_what_cannot_be_carried_over_gives_a_note_and_no_cleaner(imported, given_rule, note):
    result = imported(given_rule)[0]
    assert result.manifest is None
    assert note in result.notes[0]


@pytest.mark.parametrize(
    ("expression", "matched"),
    [
        ("metadata.labels.app == null", {"bare"}),
        ("null!=metadata.labels.app", {"app", "word"}),
        ('metadata.labels.app == "null" && metadata.annotations == null', {"bare"}),
        ("metadata.labels.app == 'null'", {"word"}),
        ("metadata.labels.null == 'x == null' || metadata.labels.null == 'a'", {"app"}),
        ("[metadata][?labels == null]", {"bare"}),
    ],
)
def test_bare_null_is_carried_over(imported, expression, matched):
    labels = {"bare": {}, "app": {"app": "a", "null": "a"}, "word": {"app": "null"}}
    objects = [made("ConfigMap", name, labels=given) for name, given in labels.items()]
    rules = [rule("r", ["configmaps"], expression, "1d")]
    assert due(imported(*rules), objects) == matched
    assert matched == {o["metadata"]["name"] for o in objects if janitor_deletes(rules, o)}


@pytest.mark.parametrize(
    ("expression", "warned"),
    [
        ("kind == 'ConfigMap'", True),
        ("starts_with(@.apiVersion || '', 'apps')", True),
        ("metadata.ownerReferences[?kind == 'Job']", False),
        ("metadata.labels.kind == 'a'", False),
    ],
)
def test_test_of_kind_or_api_version_is_noted_in_its_rule_and_in_later_ones(imported, expression, warned):
    results = imported(rule("first", ["*"], expression, "9d"), rule("later", ["pods"], "`true`", "1d"))
    assert [len(result.notes) for result in results[:2]] == [warned, warned]


def test_deployment_time_restarts_rules_and_annotations(imported):
    def deployed(name, ago, age="30d", **more):
        time = format_time(NOW - parse_duration(ago)) if ago else "last week"
        return made("ConfigMap", name, age, annotations={"example.com/deployed": time} | more)

    objects = [
        made("ConfigMap", "never"),
        deployed("stale", "3d"),
        deployed("busy", "1h"),
        deployed("created-again", "9d", age="1h"),
        deployed("unreadable", None),
        deployed("stale-ttl", "6d", **{"janitor/ttl": "5d"}),
        deployed("busy-ttl", "3d", **{"janitor/ttl": "5d"}),
    ]
    rules = [rule("all", ["configmaps"], "`true`", "2d")]
    assert due(imported(*rules, deployment_time="example.com/deployed"), objects) == {"never", "stale", "stale-ttl"}
    rules.insert(0, rule("refused", ["configmaps"], "_context.dice", "9d"))
    assert due(imported(*rules, deployment_time="example.com/deployed"), objects) == {"never", "stale-ttl"}


def test_a_blank_deployment_time_makes_nothing_due(imported):
    blank = made("ConfigMap", "blank", "30d", annotations={"deployed": ""})
    cleaner = imported(rule("old", ["configmaps"], "metadata.name", "2d"), deployment_time="deployed")[0].manifest
    assert scan_objects(cleaner, [blank])["blank"].state == "Unknown"


def test_names_are_valid_and_distinct(imported):
    ids = ["a", "a-", "a", "annotations", "x" * 300]
    results = imported(*(rule(name, ["pods"], f"metadata.labels.{'n' * n}", "1d") for n, name in enumerate(ids, 1)))
    assert len({load_cleaner(result.manifest).name for result in results}) == 6


@pytest.mark.parametrize("with_cluster", [False, True])
def test_fields_that_a_kind_lacks_are_noted_and_pass_a_real_clusters_check(plane, with_cluster):
    results = list(convert(read_rules(SAMPLE), Kinds(plane.cluster if with_cluster else None)))
    for result in results[1:]:
        check_against(load_cleaner(result.manifest), plane.cluster)
    assert [result.title for result in results if result.notes] == ["rule unlabelled-workloads"]
    assert "cronjobs" in results[1].notes[0]


def test_imported_rule_deletes_in_the_background_once_it_is_switched_to_delete(imported, world):
    job_spec = {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "i"}]}}}
    job = world.create(manifest("Job", "job", "batch/v1", spec=job_spec))
    cleaner = imported(rule(world.name, ["jobs"], f"metadata.namespace == '{world.name}'", "1h"))[0].manifest
    assert (cleaner["spec"]["action"], cleaner["spec"]["deleteOptions"]) == (
        "Scan",
        {"propagationPolicy": "Background"},
    )
    world.create(cleaner | {"metadata": {"name": world.name}, "spec": cleaner["spec"] | {"action": "Delete"}})
    world.run()
    assert world.exists(job)
    world.run(after=timedelta(hours=2))
    assert world.get(job) is None

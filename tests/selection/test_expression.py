"""Tests JMESPath expressions, and the mistakes in them that are refused."""

import pytest

from cleaner.api.catalog import POD
from cleaner.sandbox.processes import wait_for
from cleaner.selection.expression_check import mistakes
from tests.support.build import cleaner_manifest, manifest, scan_objects

SOUND = [
    "status.phase != 'Running'",
    "spec.priority == `0` && age(metadata.creationTimestamp) > duration('2d')",
    "metadata.labels.\"app.kubernetes.io/name\" == 'shop'",
    "metadata.name == metadata.labels.app",
    "status.containerStatuses[?restartCount > `5` && state.waiting.reason == 'CrashLoopBackOff']",
    "status.conditions[?type == 'Ready'] | [0].status == 'False'",
    "length(spec.containers[].ports[].containerPort) > `0`",
    "spec.containers[*].name | contains(@, 'main')",
    "contains(['Failed', 'Succeeded'], status.phase)",
    "regex_match('^pr-\\d+$', metadata.name)",
    "(metadata.labels.tier || 'none') != 'db'",
    "max_by(status.containerStatuses, &restartCount).name == 'a'",
    "spec.containers[0].livenessProbe.httpGet.port == `80`",
    "spec.containers[0].resources.limits.cpu == '1'",
    "metadata.ownerReferences == `null`",
    "contains(['A', 'B'], kind)",
    "kind == metadata.labels.kind",
    "metadata.labels.kind != @.kind",
    "(spec.initContainers || spec.containers) | length(@) > `1`",
    "age(metadata.creationTimestamp) > age('2027-01-01')",
    "metadata.labels.\"status.example.com/a\" == 'b'",
    "spec.containers[0].args == ['a', 'b']",
]
WRONG = {
    "metadata.deletionTimestamp || 'x'": "true of everything",
    'status.phase != "Running"': "write 'Running'",
    "status.phase != Running": "write 'Running'",
    "Running != status.phase": "write 'Running'",
    "spec.hostNetwork != true": "write `true`",
    'spec.priority > "3"': "write `3`",
    'status.conditions[?type != "Ready"]': "write 'Ready'",
    '!contains(metadata.name, "prod")': "write 'prod'",
    '!contains(["a", "b"], metadata.name)': "write 'a'",
    "starts_with(metadata.name, '')": "blank text",
    "status.phase == 'Failed' || 'Succeeded'": "stands alone",
    "'status.phase' != 'Running'": "two constants",
    "'status.phase == Failed'": "is a constant",
    "spec.priority == 0": "numbers as `0`",
    "agee(metadata.creationTimestamp) > `1`": "did you mean age",
    "age() > `1`": "takes 1 argument",
    "age(metadata.creationTimestamp) > duration('2 days')": "not a duration",
    "regex_match('(', metadata.name)": "not a regular expression",
    "regex_match(metadata.name, '^a')": "pattern first",
    "(" * 2000 + "a" + ")" * 2000: "nested too deeply",
    "status.phse != 'Running'": "did you mean phase",
    "!metadata.labels.keep": "write !(a.b)",
    "!(metadata.lables.keep)": "did you mean labels",
    "!(status.conditions[?tipe == 'Ready'])": "did you mean type",
    "spec.containers.name != 'a'": "it is a list",
    "length(spec.containers[].portz[]) == `0`": "did you mean ports",
    "spec.priority != '0'": "type number",
    "spec.hostNetwork != 'true'": "type boolean",
    'metadata.labels.tier != "data"': "write 'data'",
    '!contains(metadata.name, "data")': "write 'data'",
    '!contains(["data"], metadata.name)': "write 'data'",
    "status.phase == 'Failed' | status.phase != 'Running'": "write ||",
    "!(spec.nodeName || spec.hostname | spec.subdomain)": "write ||",
    "status | phase == 'Failed' | phase != 'Running'": "write ||",
    "status.phase != ('Pending' || 'Running')": "stands alone",
    "status.phase != ('Pending' && 'Running')": "stands alone",
    "kind == 'A' || kind == 'B' || 'C'": "stands alone",
    "kind == 'A' && 'bad' || 'good'": "stands alone",
    "status.phase != ['Running', 'Pending']": "write contains(",
    "!starts_with('metadata.name', 'p')": "only constants",
    "!contains(['Running'], 'status.phase')": "only constants",
    "\"status.phase\" != 'Running'": "remove the double quotes",
}


@pytest.fixture(scope="module")
def pod_schema(plane):
    return wait_for(lambda: plane.cluster.schema(POD))


@pytest.mark.parametrize("text", SOUND)
def test_sound_expressions_pass(pod_schema, text):
    assert mistakes(text, pod_schema) == []


@pytest.mark.parametrize(("text", "message"), WRONG.items(), ids=[text[:40] for text in WRONG])
def test_an_expression_that_would_match_too_much_is_refused(pod_schema, text, message):
    assert message in " ".join(mistakes(text, pod_schema))


def test_age_duration_and_patterns():
    made = {"pr-1": "2027-02-28T02:59:59Z", "pr-2": "2027-02-28T03:00:00Z", "main": "2020-01-01T00:00:00Z"}
    objects = [manifest("ConfigMap", name, metadata={"creationTimestamp": time}) for name, time in made.items()]
    where = "regex_match('^pr-\\d+$', metadata.name) && age(metadata.creationTimestamp) > duration('2d')"
    assert list(scan_objects(cleaner_manifest({"kind": "ConfigMap", "where": where}), objects)) == ["pr-1"]


def test_a_failure_on_one_object_makes_it_unknown_and_quotes_no_secret():
    objects = [manifest("Secret", "bad", data={"t": "c2VjcmV0"}), manifest("Secret", "good", data={"t": "2020-01-01"})]
    entries = scan_objects(cleaner_manifest({"kind": "Secret", "where": "age(data.t) > `1`"}), objects)
    assert (entries["bad"].state, entries["good"].state) == ("Unknown", "Eligible")
    assert "c2VjcmV0" not in entries["bad"].reason


def test_a_failed_rule_leaves_no_doubt_when_another_rules_the_object_out():
    objects = [manifest("Pod", name, annotations={"janitor/ttl": "soon"}) for name in ("in", "out")]
    entries = scan_objects(
        cleaner_manifest({"kind": "Pod", "expired": True, "where": "metadata.name == 'in'"}), objects
    )
    assert {name: entry.state for name, entry in entries.items()} == {"in": "Unknown"}

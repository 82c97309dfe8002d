"""Tests reading kube-janitor's rules files."""

from pathlib import Path

import pytest
import yaml

from cleaner.api.errors import BadInput
from cleaner.kube_janitor.rules import MAX_RULES, read_rules
from tests.support.build import manifest

SAMPLE = Path(__file__).with_name("rules.yaml")
RULE = {"id": "r", "resources": ["pods"], "jmespath": "metadata.name", "ttl": "1d"}


@pytest.fixture
def read(tmp_path):
    def read(*documents):
        (tmp_path / "r.yaml").write_text(yaml.safe_dump_all(documents, sort_keys=False))
        return read_rules(tmp_path / "r.yaml")

    return read


def test_rules_are_found_in_a_config_map_among_other_objects(read):
    role = manifest("ClusterRole", "janitor", "rbac.authorization.k8s.io/v1", rules=[{"verbs": ["delete"]}])
    data = {"notes.txt": "{not yaml", "alerts.yaml": "groups:\n- rules: []", "any-name": SAMPLE.read_text()}
    assert read(role, manifest("ConfigMap", "janitor", data=data)) == read_rules(SAMPLE)


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([manifest("ConfigMap", "other", data={"a": "b"})], "there are no rules in"),
        ([{"rules": [RULE]}, {"rules": [RULE]}], "several sets of rules"),
        ([{"rules": None}], "r.yaml:1 rules: must be a list"),
        ([{"rules": [RULE] * (MAX_RULES + 1)}], "more than 200 rules"),
        ([{"rules": ["pods"]}], "r.yaml:2 rules[0]: must be a map"),
        ([{"rules": [RULE | {"id": "Old"}]}], "r.yaml:2 rules[0].id: must start with a letter"),
        ([{"rules": [RULE | {"resources": "pods"}]}], "rules[0].resources: must be a list"),
        ([{"rules": [RULE | {"jmespath": None}]}], "r.yaml:5 rules[0].jmespath: is required"),
        ([{"rules": [RULE | {"jmespath": True}]}], "rules[0].jmespath: must be text"),
        ([{"rules": [RULE | {"jmespath": "a = b"}]}], "rules[0].jmespath: is not JMESPath"),
        ([{"rules": [RULE | {"ttl": 60}]}], "r.yaml:6 rules[0].ttl: '60' is not a TTL"),
        ([{"rules": [RULE | {"ttl": "1h30m"}]}], "is not a TTL"),
        ([manifest("ConfigMap", "c", data={"k": "rules:\n- id: r"})], "r.yaml[k]:2 rules[0].resources: is required"),
    ],
)
def test_bad_rules_are_refused_with_their_place(read, documents, message):
    with pytest.raises(BadInput) as refusal:
        read(*documents)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("```yaml\nrules: []\n```\n", "remove the ``` lines"), ("rules:\n- id:\xa0r\n  ttl: 1d\n", "no-break spaces")],
)
def test_rules_pasted_from_a_page_are_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "r.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(BadInput, match=cause):
        read_rules(tmp_path / "r.yaml")

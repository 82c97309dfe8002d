"""Tests `cleaner import kube-janitor`."""

import yaml

from cleaner.sandbox.processes import wait_for
from tests.support.build import cli, crd_manifest

RULES = """
rules:
- {id: old-pods, resources: [pods, gizmos], jmespath: metadata.labels.temp, ttl: 1d, "x\\nkind: Secret\\uFFFF": 1}
"""


def kinds_selected(output):
    first = next(yaml.safe_load_all(output))
    return [selector["kind"] for selector in first["spec"]["resourcePolicySet"]["resourceSelectors"]]


def test_output_is_valid_and_says_twice_what_was_left_out():
    done = cli("import", "kube-janitor", "-", stdin=RULES)
    assert done.returncode == 0
    assert kinds_selected(done.stdout) == ["Pod"]
    assert "warning: rule old-pods: gizmos is left out" in done.stderr
    assert "# - gizmos is left out" in done.stdout
    validated = cli("validate", "-f", "-", stdin=done.stdout)
    assert (validated.returncode, validated.stderr) == (0, "")


def test_cluster_gives_the_kind_of_a_custom_resource(world):
    group = f"{world.name}.example.com"
    world.create(crd_manifest(group, "Gizmo"))
    wait_for(lambda: world.cluster.catalog().get(group, "Gizmo"))
    assert kinds_selected(world.cli("import", "kube-janitor", "-", stdin=RULES).stdout)[:2] == ["Pod", "Gizmo"]


def test_bad_rules_print_no_cleaner():
    done = cli("import", "kube-janitor", "-", stdin=RULES.replace("1d", "soon"))
    assert (done.returncode, done.stdout) == (2, "")


def test_deployment_time_annotation_is_carried_over_and_checked():
    done = cli("import", "kube-janitor", "-", "--deployment-time-annotation", "deployed", stdin=RULES)
    annotations = list(yaml.safe_load_all(done.stdout))[-1]["spec"]["resourcePolicySet"]["resourceSelectors"]
    assert [selector["ttlFrom"] for selector in annotations] == [["deployed"]] * 2
    assert cli("validate", "-f", "-", stdin=done.stdout).returncode == 0
    refused = cli("import", "kube-janitor", "-", "--deployment-time-annotation", 'a" b', stdin=RULES)
    assert (refused.returncode, refused.stdout) == (2, "")

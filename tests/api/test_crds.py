"""Tests the generated CRDs on a real API server."""

import copy

import pytest

from cleaner.api.catalog import built_in
from cleaner.api.crds import crds
from cleaner.api.documents import to_yaml
from cleaner.api.errors import CleanerError, InvalidCleaner, dotted
from cleaner.kube.errors import ApiError
from cleaner.sandbox.programs import KUBERNETES_VERSION, NEWEST_KUBERNETES
from cleaner.validation import load_cleaner
from tests.support.build import cleaner_manifest

SECRET = {"namespace": "a", "name": "b"}
SELECTOR = {
    "kind": "Pod",
    "labelFilters": [{"key": "a", "operation": "Has"}],
    "keepNewest": {"count": 1},
    "logSource": {"tailLines": 1},
    "metricSource": {"url": "http://prometheus", "secretRef": SECRET},
    "metricQueries": [{"name": "a", "query": "1"}],
}
SPEC = {
    "resourceDeleteConditions": {"occurrences": 1},
    "windows": {"allow": ["Mon-Fri"], "deny": [{"from": "2027-12-20", "until": "2028-01-03"}]},
    "deleteOptions": {"evict": True},
    "blastRadiusLimit": {"maxCount": 1},
    "rollback": {"storage": "Report"},
    "serviceAccountRef": SECRET,
    "notifications": [{"name": "a", "type": "Slack", "notificationRef": SECRET, "perOwner": {"secretName": "{owner}"}}],
}


def fields(node, path=()):
    for name, child in node.get("properties", {}).items():
        yield (*path, name), child
        yield from fields(child.get("items", child), (*path, name, 0) if "items" in child else (*path, name))


def schema(crd):
    return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]


LEVELS = sorted({path[:-1] for path, _ in fields(schema(crds()[0])) if path[0] == "spec"}, key=str)


@pytest.mark.parametrize("path", LEVELS, ids=dotted)
def test_the_api_server_refuses_an_unknown_field_at_every_level(world, path):
    level = whole = copy.deepcopy(cleaner_manifest(SELECTOR, name=world.name, **SPEC))
    for step in path:
        level = level[step]
    level["misspelt"] = 1
    with pytest.raises(ApiError, match="unknown field; the fields here are"):
        world.create(whole)
    del level["misspelt"]
    assert world.create(whole)["spec"] == whole["spec"]


@pytest.mark.parametrize("verb", [["apply"], ["apply", "--server-side"], ["create"]], ids=" ".join)
def test_a_blank_field_is_seen_however_it_was_applied(world, verb):
    written = cleaner_manifest({"kind": "Pod", "namespace": None}, name=world.name)
    world.callback(world.remove, written)
    world.plane.kubectl(*verb, "--validate=false", "-f", "-", stdin=to_yaml([written]))
    with pytest.raises(InvalidCleaner, match=r"namespace: is blank"):
        load_cleaner(world.get(written))


def test_a_blank_action_does_not_become_delete(world):
    written = cleaner_manifest(name=world.name, action=None)
    world.callback(world.remove, written)
    # An older kubectl sends the null, which the server refuses. A newer one drops it.
    with pytest.raises(CleanerError, match=r"spec.action: (is blank|Unsupported value)"):
        world.plane.kubectl("apply", "-f", "-", stdin=to_yaml([written]))
        load_cleaner(world.get(written))


@pytest.mark.parametrize("crd", crds(), ids=lambda crd: crd["metadata"]["name"])
def test_every_field_has_a_description(crd):
    undescribed = [dotted(path) for path, field in fields(schema(crd)) if not field.get("description")]
    assert undescribed == ["apiVersion", "kind", "metadata"]


def test_kubectl_shows_columns_and_explains_fields(world):
    world.config_map("old")
    world.cleaner(action="Scan", resourceDeleteConditions={"occurrences": 5})
    world.run()
    header, row = world.plane.kubectl("get", "cleaner", world.name).stdout.splitlines()
    assert " ".join(header.split()) == "NAME SCHEDULE ACTION MATCHED PENDING KEPT LAST RUN READY REASON"
    assert row.split()[6:10] + row.split()[-2:] == ["Scan", "1", "1", "0", "True", "Succeeded"]
    explained = world.plane.kubectl("explain", "cleaner.spec.resourceDeleteConditions.occurrences").stdout
    assert "third run" in " ".join(explained.split())


@pytest.mark.skipif(KUBERNETES_VERSION != NEWEST_KUBERNETES, reason="the list is that of the newest release")
def test_the_built_in_kinds_are_the_servers(plane):
    served = plane.cluster.catalog()
    for kind in built_in().preferred():
        found = served.find(kind.group, kind.kind, kind.version)
        assert (found.plural, found.namespaced, found.short_names) == (kind.plural, kind.namespaced, kind.short_names)

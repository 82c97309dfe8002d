"""The ready-made Cleaners. What each one deletes and leaves is in its CleanerTest, in cases/."""

import json
from datetime import timedelta
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cleaner.api.documents import read_documents
from cleaner.cli.app import build_app
from cleaner.library import shelf
from cleaner.testing.case import load_case
from cleaner.validation import check_against, load_cleaner, warnings
from tests.support.build import NOW, manifest, scan_objects

CASES = Path(__file__).parent / "cases"


def case_of(name):
    (document,) = read_documents(CASES / f"{name}.test.yaml")
    return load_case(document)


def test_every_cleaner_passes_its_test_file_with_no_warning():
    done = CliRunner().invoke(build_app("test"), ["test", str(CASES), "-o", "json"], catch_exceptions=False)
    results = json.loads(done.stdout)["items"]
    assert [one for one in results if one["result"] != "Passed" or one["warnings"]] == []
    assert sorted(Path(one["file"]).name.removesuffix(".test.yaml") for one in results) == shelf.names()


@pytest.mark.parametrize("name", shelf.names())
def test_file_has_waste_and_a_near_miss_that_stays_because_it_does_not_match(name):
    case = case_of(name)
    assert [path.read_text() for path in case.cleaner_paths] == [shelf.text_of(name)]
    assert {one.stays for one in case.test.expect} == {True, None}
    entries = scan_objects(shelf.manifest_of(name), [one.obj for one in case.subjects.values()], case.now)
    assert {entry.state for entry in entries.values()} <= {"Pending", "Eligible"}


@pytest.mark.parametrize("name", shelf.names())
def test_cleaner_is_a_scan_with_a_grace_period_that_a_real_cluster_accepts(plane, name):
    cleaner = load_cleaner(shelf.manifest_of(name))
    check_against(cleaner, plane.cluster)
    plane.cluster.create(plane.cluster.kind("apps.projectsveltos.io", "Cleaner"), shelf.manifest_of(name), dry_run=True)
    assert (cleaner.name, cleaner.spec.action, list(warnings(cleaner, NOW))) == (name, "Scan", [])
    assert cleaner.spec.conditions.duration or (cleaner.spec.transforms and cleaner.spec.conditions.object_age)


@pytest.mark.parametrize("name", shelf.names())
def test_objects_without_optional_fields_are_not_unknown(name):
    kinds = {(one.ref.kind, one.ref.api_version) for one in case_of(name).subjects.values()}
    bare = [manifest(kind, "pr-1", version) for kind, version in kinds if kind != "CustomResourceDefinition"]
    bare.append(manifest("Pod", "no-time", status={"phase": "Pending"}))
    assert "Unknown" not in {entry.state for entry in scan_objects(shelf.manifest_of(name), bare).values()}


def test_released_volume_stays_reserved_for_its_pvcs_name(world):
    claim = {"namespace": world.name, "name": "data", "uid": "1", "resourceVersion": "1"}
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}}
    volume = manifest("PersistentVolume", world.name, labels={"t": world.name}, spec=spec | {"claimRef": claim})
    released = world.create(volume)
    world.patch(released, {"status": {"phase": "Released"}}, "status")
    spec = shelf.manifest_of("released-volumes")["spec"]
    selector = spec["resourcePolicySet"]["resourceSelectors"][0] | {"labelSelector": f"t={world.name}"}
    world.cleaner(selector, action="Transform", **{key: spec[key] for key in ("patch", "resourceDeleteConditions")})
    world.run()
    assert world.get(released)["spec"]["claimRef"] == claim
    world.run(after=timedelta(days=1))
    assert world.get(released)["spec"]["claimRef"] == {"namespace": world.name, "name": "data"}


def test_examples_and_the_docs_show_every_cleaner():
    root = Path(__file__).parents[2]
    assert sorted(path.stem for path in (root / "examples/library").glob("*.yaml")) == shelf.names()
    page = (root / "docs/library.md").read_text()
    assert [name for name in shelf.names() if f"| `{name}` |" not in page] == []

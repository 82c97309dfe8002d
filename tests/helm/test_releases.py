"""How releases are read and judged, without a server."""

import gzip
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from cleaner.api.catalog import RELEASE
from cleaner.api.documents import to_yaml
from cleaner.api.errors import InvalidCleaner
from cleaner.api.names import API_VERSION, KEEP, LAST_DEPLOYED, PREFIX
from cleaner.cli.app import build_app
from cleaner.helm.inventory import read_inventory
from cleaner.helm.records import MAX_RECORD_BYTES
from cleaner.kube.manifests import Manifests
from cleaner.kube.source import objects
from cleaner.validation import load_cleaner
from tests.support.build import NOW, claim_spec, cleaner_manifest, manifest, scan_objects
from tests.support.releases import RELEASES, owned, record

FLUX = {"helm.toolkit.fluxcd.io/name": "web"}


def member(kind="ConfigMap", name="web", namespace="shop", **more):
    return owned(manifest(kind, name, namespace=namespace, **more), "web", "shop")


def judged(*found, selector=RELEASES, now=NOW, **spec):
    return scan_objects(cleaner_manifest(selector, **spec), found, now).get("web")


def installed(*members, **more):
    return [*members, record("web", "shop", *members, **more)]


@pytest.mark.parametrize("count", [1, 8])
def test_release_shows_its_latest_revision_and_neither_values_nor_manifests(count):
    later = {"info": {"last_deployed": "2027-03-01T09:00:00+01:00"}, "labels": {"team": "a"}}
    names = [f"web-{number}" for number in range(count)]
    found = [record(name, "shop", version=9, status="superseded") for name in names]
    found += [record(name, "shop", member(data={"a": "hunter2"}), version=10, **later) for name in names]
    shown = list(objects(Manifests(found), RELEASE))
    assert [one["metadata"]["name"] for one in shown] == names
    times = {"firstDeployed": "2027-03-01T00:00:00Z", "lastDeployed": "2027-03-01T08:00:00Z"}
    assert shown[0]["status"] == {"phase": "deployed", "chart": "shop-1.0.0", "revision": 10} | times
    assert (shown[0]["metadata"]["labels"]["team"], "hunter2" in repr(shown)) == ("a", False)


def test_inventory_of_a_release_that_is_stored_apart_has_its_own_namespace():
    stored = record("web", "shop", member(namespace=None))
    stored["metadata"]["namespace"] = "flux-system"
    contents = read_inventory(Manifests([stored]), "flux-system", "web").contents
    assert (contents.namespace, contents.listed) == ("shop", ((("", "ConfigMap"), None, "web", False),))
    assert read_inventory(Manifests([stored]), "shop", "web") is None


@pytest.mark.parametrize(
    ("found", "code"),
    [
        (installed(member()), "Due"),
        (installed(member(), status="failed"), "Due"),
        *((installed(status=phase), "HelmBusy") for phase in ("pending-install", "pending-upgrade", "uninstalling")),
        (installed(hooks=[{"events": ["post-install", "post-delete"]}]), "HelmHooks"),
        (installed(hooks=[{"events": ["pre-upgrade"]}]), "Due"),
        (installed(member(labels=FLUX)), "Managed"),
        ([member(labels=FLUX), record("web", "shop", member())], "Managed"),
        (installed(labels={KEEP: "true"}), "Marker"),
        (installed(member(annotations={KEEP: "true"})), "Dependent"),
        (installed(member(annotations={f"{PREFIX}/propagation-policy": "typo"})), "Dependent"),
        (installed(member(namespace="kube-system")), "Dependent"),
        (installed(member("PersistentVolumeClaim", spec=claim_spec())), "Dependent"),
        (installed(member("PersistentVolumeClaim", annotations={"helm.sh/resource-policy": "keep"})), "Due"),
        ([manifest("Namespace", "db", labels={KEEP: "true"}), *installed(member(namespace="db"))], "Dependent"),
    ],
)
def test_what_keeps_a_release(found, code):
    assert judged(*found).code == code


def test_kept_object_of_two_members_keeps_the_release():
    owners = [member(name="a"), member(name="b")]
    kept = manifest("ConfigMap", "kept", namespace="shop", owners=owners, annotations={KEEP: "true"})
    assert judged(kept, *installed(*owners)).code == "Dependent"
    assert judged(kept, owners[1], *installed(owners[0])).code == "Due"


def test_backup_in_reports_cannot_hold_a_release():
    assert judged(*installed(member()), rollback={"storage": "Report"}).code == "NoBackup"


def test_blast_radius_counts_releases():
    found = [*installed(member()), record("api", "shop")]
    assert judged(*found, blastRadiusLimit={"maxCount": 1}).code == "BlastRadius"
    assert judged(*found, blastRadiusLimit={"maxCount": 2}).code == "Due"


@pytest.mark.parametrize(
    "more",
    [
        lambda: {"packed": gzip.compress(b'{"name": "hunter2"' + b" " * MAX_RECORD_BYTES + b"}", 1)},
        lambda: {"packed": b"hunter2"},
        lambda: {"manifest": "a: [hunter2"},
        lambda: {"manifest": "[" * 50_000},
        lambda: {"manifest": 5},
        lambda: {"info": {"first_deployed": "hunter2"}},
        lambda: {"info": {"status": "hunter2"}},
    ],
)
def test_huge_or_damaged_record_is_unknown_and_holds_no_other_release(more):
    entries = scan_objects(cleaner_manifest(RELEASES), [record("web", "shop", **more()), record("api", "shop")])
    assert (entries["web"].state, entries["api"].code, "hunter2" in repr(entries)) == ("Unknown", "Due", False)


@pytest.mark.parametrize("label", [f"{PREFIX}/ttl=2d", "janitor/ttl=2d", f"{PREFIX}/expires=2027-03-03T000000Z"])
def test_ttl_is_read_from_the_labels(label):
    found, selector = installed(labels=dict([label.split("=")])), RELEASES | {"expired": True}
    assert judged(*found, selector=selector) is None
    assert judged(*found, selector=selector, now=NOW + timedelta(days=1)).code == "Due"


def test_ttl_from_counts_from_the_last_upgrade():
    found = installed(labels={f"{PREFIX}/ttl": "1d"}, info={"last_deployed": "2027-03-02T00:00:00Z"})
    assert judged(*found, selector=RELEASES | {"expired": True}).code == "Due"
    assert judged(*found, selector=RELEASES | {"expired": True, "ttlFrom": [LAST_DEPLOYED]}) is None


def test_record_is_held_unless_it_is_asked_for_as_a_secret():
    def code(*selectors, **more):
        (only,) = scan_objects(cleaner_manifest(*selectors, **more), [secret]).values()
        return only.code

    secret = record("web", "shop", labels={"cleanup.kyverno.io/ttl": "2027-01-01"})
    anything = {"kind": "*", "namespace": "shop"}
    everything = "function evaluate() local r = {} for i, o in ipairs(resources) do r[i] = {resource = o} end "
    assert code(anything) == code({"kind": "Secret", "expired": True}) == "Managed"
    assert code(anything, aggregated=everything + "return {resources = r} end") == "Managed"
    assert code({"kind": "Secret"}) == code(anything, {"kind": "Secret"}) == "Due"


@pytest.mark.parametrize(
    ("selector", "spec", "words"),
    [
        ({}, {"action": "Transform", "patch": "metadata: {labels: {a: b}}"}, "cannot be transformed"),
        ({"fieldSelector": "status.phase=failed"}, {}, "test it in where"),
        ({"unused": True}, {}, "unused"),
    ],
)
def test_what_a_release_does_not_support_is_refused(selector, spec, words):
    with pytest.raises(InvalidCleaner, match=words):
        load_cleaner(cleaner_manifest(RELEASES | selector, **spec))


def test_cleaner_test_names_the_release_of_its_records(tmp_path):
    (tmp_path / "cleaner.yaml").write_text(to_yaml([cleaner_manifest(RELEASES, schedule="@daily")]))
    along = {"namespace": "shop", "goesAt": "2027-03-03T00:00:00Z"}
    expect = [
        along | {"object": name, "goesWith": "release/web"} for name in ("cm/web", "secret/sh.helm.release.v1.web.v1")
    ]
    test = {"apiVersion": API_VERSION, "kind": "CleanerTest", "cleaners": ["cleaner.yaml"], "now": NOW.isoformat()}
    test |= {"objects": installed(member())}
    for release, status in (([along | {"object": "release/web"}], 0), ([], 1)):
        (tmp_path / "web.test.yaml").write_text(to_yaml([test | {"expect": expect + release}]))
        done = CliRunner().invoke(build_app("test"), ["test", str(tmp_path / "web.test.yaml")], catch_exceptions=False)
        assert done.exit_code == status, done.output

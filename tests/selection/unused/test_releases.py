"""What only the record of a Helm release holds: its hooks, and the CRDs of its chart."""

import gzip
import json
from base64 import b64encode

import pytest

from cleaner.helm import records
from tests.selection.unused.judging import DOUBT, WASTE, entry_of, judged, standing
from tests.selection.unused.objects import HERE, THERE, container, job, make, secret
from tests.support.build import crd_manifest, manifest


def record(text, version=1, status="deployed", kind="Secret", namespace=HERE):
    stored = b64encode(gzip.compress(text.encode()))
    data = {"release": (b64encode(stored) if kind == "Secret" else stored).decode()}
    labels = {"owner": "helm", "name": "shop", "status": status, "version": str(version)}
    return make(kind, f"sh.helm.release.v1.shop.v{version}", namespace, labels=labels, data=data)


def naming(name):
    return json.dumps({"hooks": [{"manifest": f"secretName: {name}"}], "config": {"password": "hunter2"}})


@pytest.mark.parametrize("kind", ["Secret", "ConfigMap"])
def test_only_the_hooks_of_a_live_release_in_the_namespace_count(kind):
    assert judged(secret("db"), record(naming("db"), kind=kind)) == DOUBT
    assert judged(secret("hunter2"), record(naming("db"), kind=kind)) == WASTE
    assert judged(secret("db"), record(naming("db"), kind=kind, status="uninstalled")) == WASTE
    assert judged(secret("db"), record(naming("db"), kind=kind, namespace=THERE)) == WASTE


def test_the_latest_and_the_deployed_revision_count():
    history = record(naming("a"), 8), record(naming("b"), 9, "failed"), record(naming("c"), 10, "failed")
    assert [judged(secret(name), *history) for name in "abc"] == [DOUBT, WASTE, DOUBT]


@pytest.mark.parametrize("text", ["{hunter2", naming("other") + " " * 1000])
def test_a_damaged_or_huge_record_is_doubt_and_is_not_quoted(text, monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", 1000)
    entry = entry_of(secret("db"), record(text))
    assert standing(entry) == DOUBT
    assert "hunter2" not in repr(entry)


@pytest.mark.parametrize("data", [{}, {"release": ""}, {"release": "<redacted>"}])
def test_a_record_that_a_dump_has_blanked_is_no_doubt(data):
    assert judged(secret("db"), record("") | {"data": data}) == WASTE


def test_with_helm_itself(workloads):
    hook = job("migrate", **container(envFrom=[{"secretRef": {"name": "db-admin"}}]))
    hook["metadata"] = {"name": "migrate", "annotations": {"helm.sh/hook": "pre-upgrade"}}
    crd, folder = crd_manifest("hooked.example", "Gadget"), workloads.folder / "charts" / "shop" / "crds"
    folder.mkdir(parents=True)
    (folder / "gadgets.yaml").write_text(json.dumps(crd))
    workloads.release("shop", hook, manifest("ConfigMap", "member"))
    workloads.callback(workloads.remove, crd)
    for name in ("db-admin", "forgotten"):
        workloads.create(manifest("Secret", name))
    named = {"fieldSelector": f"metadata.name={crd['metadata']['name']}"}
    workloads.cleaner(
        {"kind": "Secret", "namespace": workloads.name, "unused": True},
        {"group": "apiextensions.k8s.io", "kind": crd["kind"], "unused": True} | named,
        name=workloads.name,
        action="Scan",
        allowProtectedKinds=[crd["kind"]],
    )

    def found():
        return {entry.resource.name: standing(entry) for entry in workloads.run(workloads.name).report.entries}

    assert found() == {"db-admin": DOUBT, "forgotten": WASTE, crd["metadata"]["name"]: DOUBT}
    labels = {"owner": "helm", "name": "broken", "status": "deployed"}
    workloads.create(manifest("Secret", "broken", labels=labels, stringData={"release": "damaged"}))
    assert found()["forgotten"] == DOUBT

"""What the history says of real runs, through `cleaner history`, the dashboard, `explain` and the metrics."""

import csv
import io
import json
import shlex
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from cleaner.api.catalog import CLEANER, HISTORY_CHUNK
from cleaner.api.errors import BadInput
from cleaner.api.names import GROUP
from cleaner.cli.app import build_app
from cleaner.cli.records import csv_cell
from cleaner.explain import explain
from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Target
from cleaner.operator import metrics
from cleaner.policy.freed import Freed
from cleaner.restore import restore
from cleaner.review import approve, open_review
from cleaner.run.outcome import Outcome, Recording
from cleaner.sandbox.processes import wait_for
from cleaner.store.history import chunks
from cleaner.store.history.records import records_of
from cleaner.web.app import create_app
from cleaner.web.settings import Settings
from tests.support import pages
from tests.support.build import claim_spec, crd_manifest, manifest, pod_spec
from tests.support.history import acts, deletion, items, store
from tests.support.world import MINE, World

ROLLBACK = {"rollback": {"storage": "Report"}}
MESSAGE = "=1+1 <b>stale</b>"
WRITE_CLEANERS = {"apiGroups": [GROUP], "resources": ["cleaners", "reports"], "verbs": ["get", "list", "patch"]}


def command(world, name, *arguments):
    arguments = [name, *arguments, "--kubeconfig", str(world.plane.kubeconfig)]
    return CliRunner().invoke(build_app(name), arguments, catch_exceptions=False).stdout


def visit(world, address, **settings):
    return create_app(world.cluster, Settings(**settings)).test_client().get(address)


def ask(world, obj):
    return explain(world.cluster, world.kind_of(obj), world.name, obj["metadata"]["name"], world.now)


@pytest.fixture(scope="module")
def approved(plane, tmp_path_factory):
    """Alice approved the deletion of `shop`, which took a running Pod and a PVC. A later run emptied the Report."""
    with World(plane, tmp_path_factory.mktemp("history")) as world:
        world.shop = world.config_map("shop", data={"password": "hunter2"})
        container = {"name": "a", "image": "a", "resources": {"requests": {"cpu": "250m", "memory": "64Mi"}}}
        world.pod = world.create(manifest("Pod", "web", owners=[world.shop], spec=pod_spec(containers=[container])))
        world.patch(world.pod, {"status": {"phase": "Running"}}, subresource="status")
        world.create(manifest("PersistentVolumeClaim", "data", owners=[world.shop], spec=claim_spec()))
        script = f"function evaluate() return {{matching = true, message = '{MESSAGE}'}} end"
        allowed = {"allowProtectedKinds": ["PersistentVolumeClaim"]}
        world.cleaner(world.selector(evaluate=script), action="Scan", **allowed, **ROLLBACK)
        world.run()
        alice = connect(
            Target(str(world.kubeconfig_of(world.account(WRITE_CLEANERS, name="alice", cluster_wide=True))))
        )
        approve(alice, open_review(alice, world.key))
        world.alice, world.outcome = f"system:serviceaccount:{world.name}:alice", world.run()
        wait_for(lambda: not world.get(world.pod), "the Pod to go")
        world.run()
        yield world


def test_a_record_says_what_went_why_on_whose_approval_and_what_it_freed(approved):
    world, freed = approved, {"cpu": 0.25, "memory": 64 << 20, "storage": 1 << 30}
    printed = json.loads(command(world, "history", "-n", world.name, "--since", "1d", "-o", "json"))
    (item,) = printed["items"]
    assert (item["cleaner"], item["generation"], item["action"], item["message"]) == (world.name, 2, "Delete", MESSAGE)
    assert (item["actor"], item["approvedBy"]) == (world.cluster.username(), world.alice)
    assert item["resource"]["uid"] == world.shop["metadata"]["uid"]
    assert sorted(ref["name"] for ref in item["goesWith"]) == ["data", "web"]
    assert item["freed"] == freed
    assert (
        printed["summary"]["byNamespace"]
        == printed["summary"]["byCleaner"]
        == {world.name: {"records": 1, "freed": freed}}
    )
    (chunk,) = chunks.whole_chunks(world.cluster, world.key)
    assert "hunter2" not in str([chunk, *map(records_of, chunks.batches_of(chunk))])


def test_the_command_finds_a_dependent_and_leaves_out_what_does_not_fit(approved):
    mine = "--cleaner", approved.name
    table = command(approved, "history", *mine, "po/web")
    assert "0.25 CPU, 64Mi memory, 1Gi storage" in table and f"cleaner restore {approved.name} --run" in table
    for other in (["pod/shop"], ["-n", "elsewhere"], ["--since", "2100-01-01"]):
        assert json.loads(command(approved, "history", *mine, *other, "-o", "json"))["items"] == []
    (row,) = csv.DictReader(io.StringIO(command(approved, "history", *mine, "-o", "csv")))
    assert (row["message"], row["approvedBy"], row["freedCpu"]) == (f"'{MESSAGE}", approved.alice, "0.25")
    for bad in (["--since", "soon"], ["--cleaner", "a,b"], ["--cleaner", ""], ["shop"], ["-n", ""]):
        with pytest.raises(BadInput):
            command(approved, "history", *bad)


@pytest.mark.parametrize("text", ["=A1", "+1", "-1", "@SUM(1)", "\t=A1", "\r=A1", " =A1", '"=A1', "\uff1dA1", "a;=A1"])
def test_no_cell_is_a_formula(text):
    assert all(not cell.strip(' "').startswith(tuple("=+-@\uff1d")) for cell in csv_cell(text).split(";"))


def test_the_page_searches_sums_and_leads_to_the_restore(approved):
    address = f"/history?namespace={approved.name}&q=ALICE+pod/web"
    page = visit(approved, address, allow_changes=True)
    assert pages.listed(page) == ["shop"] and "<b>" not in page.text
    assert f"Approved by {approved.alice}" in pages.text(page)
    assert pages.text(page).count(f"{approved.name} 1 0.25 64Mi 1Gi") == 2
    assert visit(approved, pages.link(page, "Restore"), allow_changes=True).status_code == 200
    assert f"cleaner restore {approved.name}" in pages.text(visit(approved, address))
    assert pages.listed(visit(approved, address + "+bob")) == []
    assert visit(approved, "/history?since=soon").status_code == 400


def test_explain_names_the_owner_that_a_dependent_went_with(approved):
    found = ask(approved, approved.pod)
    assert f"deleted by Cleaner {approved.name}" in found.answer and "with ConfigMap" in found.answer
    assert [trace.approved_by for trace in found.traces] == [approved.alice]


def test_metrics_sum_what_was_freed_for_a_bounded_number_of_namespaces(approved, monkeypatch):
    monkeypatch.setattr(metrics, "MOST_NAMESPACES", 1)
    counted = metrics.Metrics(lambda: True)
    counted.saw(approved.cluster.get(CLEANER, *approved.key))
    elsewhere = Outcome(recording=Recording(True, dict.fromkeys("ab", Freed(1000))))
    for outcome in (approved.outcome, elsewhere, approved.outcome):
        counted.ran(approved.key, outcome, 1)

    def value(name, namespace=approved.name):
        labels = {"cleaner_instance": approved.name, "resource_namespace": namespace}
        return counted.registry.get_sample_value(f"k8s_cleaner_freed_{name}_total", labels)

    assert [value(name) for name in ("cpu_cores", "memory_bytes", "storage_bytes")] == [0.5, 128 << 20, 2 << 30]
    assert value("cpu_cores", "(other)") == 2


def test_no_cleaner_acts_on_the_history(approved, world):
    mine = f"cleaner.projectsveltos.io/cleaner={approved.name}"
    world.cleaner({"kind": "*", "group": GROUP, "labelSelector": mine})
    assert {entry.resource.kind for entry in world.run().report.entries} == {"Report"}
    selectors = [{"kind": HISTORY_CHUNK.kind, "group": GROUP, "labelSelector": mine}]
    for change in ({}, {"action": "Transform", "patch": '{"spec": {"batches": []}}'}):
        spec = {"resourcePolicySet": {"resourceSelectors": selectors}} | change
        world.cluster.patch(CLEANER, *world.key, {"spec": spec})
        assert [entry.code for entry in world.run().report.entries] == ["Protected"]


def test_a_record_outlives_its_cleaner_and_its_command_restores_the_object(world):
    obj = world.config_map("old")
    cleaner = world.cleaner(storeResourcePath=str(world.folder))
    world.run()
    world.remove(cleaner)
    (trace,) = ask(world, obj).traces
    assert visit(world, f"/explain?kind=cm&namespace={world.name}&name=old").status_code == 200

    command(world, *shlex.split(trace.restore)[1:])

    assert world.get(obj) and acts(world) == [("Delete", "old"), ("Restore", "old")]
    world.remove(obj)
    assert "No record says what deleted it after that" in ask(world, obj).answer


def test_explain_knows_an_object_whose_kind_went_with_its_crd(world):
    crd = crd_manifest(f"{world.name}.example.com", "Widget")
    crd["metadata"]["labels"] = {"of": world.name}
    world.plane.install_crds([crd])
    world.create(manifest("Widget", "w", f"{world.name}.example.com/v1"))
    selector = {"kind": crd["kind"], "group": "apiextensions.k8s.io", "labelSelector": f"of={world.name}"}
    world.cleaner(selector, allowProtectedKinds=[crd["kind"]])
    world.run()
    wait_for(lambda: not world.cluster.catalog().get(f"{world.name}.example.com", "Widget"), "the kind to go")
    kind = f"widgets.{world.name}.example.com"
    assert "was deleted by Cleaner" in command(world, "explain", f"{kind}/w", "-n", world.name)
    assert "was deleted by Cleaner" in pages.text(visit(world, f"/explain?kind={kind}&namespace={world.name}&name=w"))
    with pytest.raises(BadInput):
        command(world, "explain", f"{kind}/other", "-n", world.name)


def test_orphans_and_dry_runs_are_not_on_record_and_an_edited_approval_names_nobody(world):
    world.create(manifest("Secret", "orphan", owners=[world.config_map("owner")]))
    world.create(manifest("ConfigMap", "child", labels=MINE, owners=[world.config_map("parent")]))
    cleaner = world.cleaner(action="Scan", deleteOptions={"propagationPolicy": "Orphan"}, **ROLLBACK)
    world.run()
    approve(world.cluster, open_review(world.cluster, world.key))
    world.patch(cleaner, {"spec": {"resourceDeleteConditions": {"reviewedAt": "2100-01-01"}}})
    world.run()
    restore(world.cluster, world.key, world.now, dry_run=True)
    assert acts(world) == [("Delete", name) for name in ("child", "owner", "parent")]
    assert [(item["goesWith"], item["approvedBy"]) for item in items(world)] == [([], None)] * 3


def test_the_dashboard_signs_as_itself_and_keeps_other_annotations(world):
    world.config_map("old")
    cleaner = world.annotate(world.cleaner(action="Scan", **ROLLBACK), {"team": "shop"})
    world.run()
    client = pages.replica(world.cluster)
    pages.confirm(client, f"/cleaners/{world.name}/approve")
    world.run()
    pages.confirm(client, pages.link(client.get(f"/history?cleaner={world.name}"), "Restore"))
    by_action = {item["action"]: item for item in items(world)}
    signed = f"someone on the dashboard, which runs as {world.cluster.username()}"
    assert by_action["Delete"]["approvedBy"] == by_action["Restore"]["actor"] == signed
    assert world.get(cleaner)["metadata"]["annotations"]["team"] == "shop"


def test_pages_go_from_newest_to_oldest(world):
    for age in (2, 1):
        records = [deletion(f"{age}-{number}", world.name) for number in range(30)]
        store(world.cluster, world.key, world.now - timedelta(days=age), records)
    first = visit(world, f"/history?cleaner={world.name}")
    shown = pages.listed(first) + pages.listed(visit(world, pages.link(first, "Next")))
    assert shown == [f"{age}-{number}" for age in (1, 2) for number in range(30)]

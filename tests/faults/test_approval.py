"""An approval covers the rule and the objects that were read, and nothing else."""

import copy
import re
from datetime import timedelta

import pytest

from cleaner.api.catalog import CLEANER, CRD
from cleaner.api.crds import crds
from cleaner.api.errors import CleanerError
from cleaner.api.times import format_time
from cleaner.explain import explain
from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Target
from cleaner.review import approve, open_review
from cleaner.sandbox.control_plane import ControlPlane
from cleaner.sandbox.processes import wait_for
from cleaner.web import changes, listing
from tests.support.build import states
from tests.support.pages import confirm, fields, link, listed, replica, send_at_once, text
from tests.support.proxy import before, lose_answer
from tests.support.world import World

LABEL = '{"metadata": {"labels": {"stale": "yes"}}}'
WRITE = r"PATCH .*/cleaners/[^/]*\?fieldManager=cleaner$"


def approve_newest(world):
    approve(world.cluster, open_review(world.cluster, world.key))


def rule(world, **more):
    return {"resourceSelectors": [world.selector(**more)]}


@pytest.fixture
def two_a_page(monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    monkeypatch.setattr(changes, "PAGE_SIZE", 2, raising=False)


@pytest.fixture
def scan(world):
    """Four objects in the Report of a Scan."""
    world.cleaner(action="Scan")
    objects = {name: world.config_map(name) for name in "bcde"}
    world.run()
    return objects


def test_approval_of_a_transform_does_not_serve_a_delete(scene):
    world = scene.world
    obj = scene.wanted(world.config_map("a"))
    world.cleaner(action="Scan", patch=LABEL)
    scene.run()
    approve_newest(world)
    scene.edit_cleaner(action="Delete", patch=None)
    (entry,) = scene.run().report.entries
    assert (entry.code, entry.delete_after) == ("Waiting", None)
    assert f"the rule changed since it was approved, so it needs `cleaner approve {world.name}`" in entry.reason
    found = explain(world.cluster, world.kind_of(obj), world.name, "a", world.now)
    assert (found.outlook, found.cleaners[0].conditions[-1].missing) == ("Waiting", "an approval")


def test_pages_follow_an_edit_of_the_rule_before_the_next_run(scene):
    world, client = scene.world, replica(scene.world.cluster)
    obj = world.config_map("a")
    world.cleaner(action="Scan", schedule="@hourly", resourceDeleteConditions={"occurrences": 2})
    scene.run()
    approve_newest(world)
    scene.run()
    rights = {"apiGroups": ["apps.projectsveltos.io"], "resources": ["*"], "verbs": ["get", "list"]}
    reader = connect(Target(str(world.kubeconfig_of(world.account(rights, cluster_wide=True)))))

    def outlook():
        return explain(reader, world.kind_of(obj), world.name, "a", world.now).outlook

    assert (outlook(), "Due within 24 hours 1" in text(client.get("/"))) == ("Going", True)
    scene.edit_cleaner(deleteOptions={"propagationPolicy": "Foreground"})
    assert (outlook(), "Due within 24 hours 0" in text(client.get("/"))) == ("Waiting", True)
    assert "Unapproved" in text(client.get(f"/cleaners/{world.name}"))
    assert "nothing due" in text(client.get(f"/cleaners/{world.name}/run"))


def test_editing_to_another_rule_and_back_revives_only_what_was_read_and_never_left(scene):
    world = scene.world
    world.config_map("stayed")
    scene.wanted(world.config_map("left", {"tier": "db"}))
    world.cleaner(action="Scan")
    scene.run()
    approve_newest(world)
    scene.wanted(world.config_map("joined"))
    scene.edit_cleaner(resourcePolicySet=rule(world, labelSelector="test=mine,!tier"))
    assert states(scene.run().report) == {"stayed": "Pending", "joined": "Pending"}
    scene.edit_cleaner(resourcePolicySet=rule(world), schedule="@daily", maxDeletesPerSecond=100)
    assert states(scene.run().report) == {"stayed": "Deleted", "left": "Pending", "joined": "Pending"}


def test_approving_again_takes_a_report_of_the_new_rule_and_covers_older_history(scene):
    world = scene.world
    world.config_map("a")
    world.cleaner(action="Scan", patch=LABEL)
    scene.run()
    approve_newest(world)
    scene.edit_cleaner(action="Delete", patch=None)
    with pytest.raises(CleanerError, match="edited"):
        approve_newest(world)
    scene.run()
    approve_newest(world)
    assert states(scene.run().report) == {"a": "Deleted"}


def test_a_rule_whose_time_was_taken_off_deletes_nothing(scene, scan):
    scene.wanted(scan["b"])
    approve_newest(scene.world)
    scene.edit_cleaner(resourceDeleteConditions={"reviewedAt": None})
    assert scene.run().failure[0] == "InvalidSpec"


def test_a_crd_that_refuses_or_drops_the_rule_gets_no_approval(tmp_path):
    def without_the_field(*, drops):
        crd = copy.deepcopy(crds()[0])
        spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
        conditions = spec["properties"]["resourceDeleteConditions"]
        del conditions["properties"]["reviewedRule"]
        (check,) = conditions["x-kubernetes-validations"]
        check["rule"] = check["rule"].replace(", 'reviewedRule'", "")
        if drops:
            del conditions["x-kubernetes-validations"], conditions["x-kubernetes-preserve-unknown-fields"]
        return crd

    with ControlPlane(controllers=None) as plane, World(plane, tmp_path) as world:
        plane.install_crds([without_the_field(drops=True), crds()[1]])
        cleaner = world.cleaner(action="Scan")
        world.run()
        change = open_review(world.cluster, world.key).change

        def refuses():
            try:
                return not world.cluster.patch(CLEANER, *world.key, change, dry_run=True)
            except CleanerError:
                return True

        for refusing in (False, True):
            crd = without_the_field(drops=not refusing)
            world.cluster.patch(CRD, None, crd["metadata"]["name"], {"spec": crd["spec"]})
            wait_for(lambda refusing=refusing: refuses() == refusing, "the CRD")
            with pytest.raises(CleanerError, match="CRD has no reviewedRule"):
                approve_newest(world)
            assert world.get(cleaner)["spec"] == cleaner["spec"]
        printed = world.cli("approve", world.name, "--print")
        assert ("reviewedRule: " in printed.stdout, "CRD has no reviewedRule" in printed.stderr) == (True, True)


@pytest.mark.parametrize("way", ["first page", "next page", "filter", "another replica", "command"])
def test_a_slow_reader_approves_what_they_read_and_nothing_that_matched_since(scene, scan, two_a_page, way):
    world, client, read_at = scene.world, replica(scene.world.cluster), scene.world.now
    report = f"/cleaners/{world.name}"
    page, shown = client.get(report), open_review(world.cluster, world.key)
    scene.wanted(world.config_map("a-unseen"))
    world.remove(scan["b"])
    for _ in range(3):
        scene.run(after=timedelta(minutes=1))
    if way == "next page":
        page = client.get(report + link(page, "Next"))
        assert (listed(page), "There is a newer Report" in text(page)) == (["d", "e"], True)
    elif way == "filter":
        page = client.get(report, query_string=fields(page) | {"q": "/e"})
    if way == "command":
        approve(world.cluster, shown)
    else:
        client = replica(world.cluster) if way == "another replica" else client
        assert "delete 3 objects" in text(client.get(link(page, "Approve")))
        assert "Approved" in text(confirm(client, link(page, "Approve")))
    assert scene.stored(CLEANER)["spec"]["resourceDeleteConditions"]["reviewedAt"] == format_time(read_at)
    assert states(scene.run().report) == dict.fromkeys("cde", "Deleted") | {"a-unseen": "Pending"}


def test_a_replica_without_the_report_that_was_being_read_offers_no_approval(scene, scan, two_a_page):
    world, report = scene.world, f"/cleaners/{scene.world.name}"
    second = report + link(replica(world.cluster).get(report), "Next")
    assert link(replica(world.cluster).get(second), "Approve")
    scene.run()
    page = replica(world.cluster).get(second)
    assert ("/approve" in page.text, link(page, "Read the newest from its first page")) == (False, report)


def test_the_confirmations_pages_skip_nothing_and_add_nothing_when_the_report_changes(scene, scan, two_a_page):
    world = scene.world
    first = replica(world.cluster).get(f"/cleaners/{world.name}/approve")
    world.remove(scan["b"])
    scene.wanted(world.config_map("dd-unseen"))
    scene.run()
    second = replica(world.cluster).get(link(first, "Next"))
    assert (listed(first), listed(second)) == (["b", "c"], ["d", "e"])
    assert "Approved" in text(confirm(replica(world.cluster), link(first, "Next")))
    assert states(scene.run().report)["dd-unseen"] == "Pending"


@pytest.mark.parametrize("forged", ["missing", "future", "entry"])
def test_a_form_that_does_not_fit_the_report_approves_nothing(scene, scan, forged):
    world, client, address = scene.world, replica(scene.world.cluster), f"/cleaners/{scene.world.name}/approve"
    form = fields(client.get(address))
    if forged == "entry":
        scene.run()
        entries = scene.stored()["spec"]["resourceInfo"]
        entries[0]["resource"] |= {"name": "unseen", "uid": "another"}
        world.patch(scene.stored(), {"spec": {"resourceInfo": entries}})
    else:
        form["shown"] = re.sub(r"\.\d{10}\.", ".4000000000.", form["shown"]) if forged == "future" else ""
    assert client.post(address, data=form).status_code == 409
    assert scene.stored(CLEANER)["spec"]["action"] == "Scan"


def test_a_report_with_a_deleted_entry_and_its_copy_can_be_approved(scene):
    world = scene.world
    world.config_map("first")
    world.cleaner(action="Scan", **scene.backup("rollback"))
    scene.run()
    approve_newest(world)
    world.config_map("second")
    assert states(scene.run().report) == {"first": "Deleted", "second": "Pending"}
    assert "Approved:" in text(confirm(replica(world.cluster), f"/cleaners/{world.name}/approve"))
    assert states(scene.run().report) == {"second": "Deleted"}


def test_approve_sent_twice_approves_once_and_says_so(scene, scan):
    world, client, address = scene.world, replica(scene.world.cluster), f"/cleaners/{scene.world.name}/approve"
    form = fields(client.get(address))
    answers = send_at_once(scene.proxy, WRITE, address, form)
    assert sorted("Approved already" in text(answer) for answer in answers) == [False, True]
    world.config_map("later")
    scene.run()
    assert "Approved already" in text(client.post(address, data=form, follow_redirects=True))
    assert scene.stored(CLEANER)["metadata"]["generation"] == 2
    approve_newest(world)
    newer = scene.stored(CLEANER)["spec"]
    answer = client.post(address, data=form)
    assert (answer.status_code, f"reviewedAt stays {format_time(world.now)}" in text(answer)) == (409, True)
    assert scene.stored(CLEANER)["spec"] == newer


def test_an_approval_whose_answer_is_lost_is_not_called_a_failure(scene, scan, hurried):
    scene.on(WRITE, lose_answer)
    assert approve(scene.proxy.cluster, open_review(scene.world.cluster, scene.world.key))


def test_an_edit_just_before_the_write_is_not_approved(scene, scan):
    scene.on(WRITE, before(lambda: scene.edit_cleaner(patch=LABEL)))
    with pytest.raises(CleanerError, match="changed"):
        approve(scene.proxy.cluster, open_review(scene.world.cluster, scene.world.key))
    assert scene.stored(CLEANER)["spec"]["action"] == "Scan"

"""Someone who may edit a namespace, but not the Namespace itself, postpones its deletion."""

from datetime import timedelta

from cleaner import marking
from cleaner.api.catalog import CONFIG_MAP, EVENT, NAMESPACE
from cleaner.api.names import KEEP, KEEP_UNTIL, KEEPS_NAMESPACE
from cleaner.api.times import format_time, parse_time
from cleaner.kube.source import objects
from cleaner.policy.keepers import KEEPER_NAME
from cleaner.run import pipeline
from cleaner.sandbox.processes import wait_for
from cleaner.web.app import create_app
from cleaner.web.settings import Settings
from tests.support.build import cleaner_manifest, manifest, scan_objects, states
from tests.support.pages import confirm, link, text
from tests.support.teams import Person, admin, member, own_namespace, previews

DAY = timedelta(days=1)


def keeper(world, name=KEEPER_NAME):
    return world.cluster.get(CONFIG_MAP, world.name, name)


def test_a_keeper_holds_in_every_answer_until_it_ends(world):
    editor, target = member(world, "edit"), f"namespace/{world.name}"
    previews(world)
    assert states(world.run().report) == {world.name: "Pending"}
    done = editor.cli("keep", target, "--for", "5d")
    assert done.status == 0 and f"on ConfigMap {world.name}/{KEEPER_NAME}" in done.out and "Transform" in done.err
    until = parse_time(keeper(world)["metadata"]["annotations"][KEEP_UNTIL])
    assert format_time(until) in editor.cli("keep", target, "--for", "1h").out

    (entry,) = world.run().report.entries
    assert (entry.state, entry.kept_until, entry.kept_by.resource.name) == ("Kept", until, KEEPER_NAME)
    assert until <= entry.delete_after < until + DAY
    date, ask = format_time(entry.delete_after), admin(world).cli
    assert ask("scan", world.name, "-o", "json").data["spec"]["resourceInfo"][0]["deleteAfter"] == date
    assert ask("explain", target, "-o", "json").data["deleteAfter"] == date
    assert editor.cli("explain", target, "-o", "json").data["deleteAfter"] == date
    assert {item["at"] for item in ask("forecast", world.name, "-o", "json").data["items"]} == {date}

    assert states(world.run(after=4 * DAY).report) == {world.name: "Kept"}
    assert states(world.run(after=2 * DAY).report) == {world.name: "Deleted"}


def test_a_keeper_keeps_only_its_namespace_and_never_makes_it_used():
    def judged(until, *, name=KEEPER_NAME, **spec):
        marks = {"labels": {KEEPS_NAMESPACE: "true"}, "annotations": {KEEP_UNTIL: until}}
        found = [manifest("Namespace", "a"), manifest("ConfigMap", name, namespace="a", **marks)]
        cleaner = cleaner_manifest({"kind": "Namespace", "unused": True}, allowProtectedKinds=["Namespace"], **spec)
        return {name: entry.code for name, entry in scan_objects(cleaner, found).items()}

    assert judged("2999-01-01") == {"a": "Marker"}
    assert judged("2001-01-01") == {"a": "Due"}
    assert judged("2001-01-01", name="settings") == {}
    assert judged("2999-01-01", action="Transform", patch='{"metadata": {"labels": {"a": "b"}}}') == {"a": "Due"}


def test_a_keeper_that_comes_after_the_decision_holds(world, monkeypatch):
    editor, act = member(world, "edit"), pipeline.act

    def keep_then_act(*arguments):
        marking.keep(editor.cluster, NAMESPACE, None, world.name, DAY, world.now)
        return act(*arguments)

    monkeypatch.setattr(pipeline, "act", keep_then_act)
    previews(world, resourceDeleteConditions={"occurrences": 0})
    (entry,) = world.run().report.entries
    assert (entry.state, entry.kept_by.resource.name) == ("Kept", KEEPER_NAME) and entry.kept_until
    assert "deletionTimestamp" not in world.cluster.get(NAMESPACE, None, world.name)["metadata"]


def test_somebodys_own_config_map_is_never_overwritten_or_deleted(world):
    editor, target = member(world, "edit"), f"ns/{world.name}"
    theirs = world.config_map(KEEPER_NAME, annotations={KEEP: "true"})
    assert editor.cli("keep", target).status == 0
    second = world.patch(keeper(world, f"{KEEPER_NAME}-2"), {"data": {"now": "mine"}})
    assert f"{KEEPER_NAME}-2" in editor.cli("keep", target, "--for", "1d").err  # It outlasts the new one.
    assert keeper(world, f"{KEEPER_NAME}-3")
    assert admin(world).cli("unkeep", target).status == 0
    assert world.get(theirs) == theirs and keeper(world, f"{KEEPER_NAME}-3") is None
    assert world.get(second)["data"] == {"now": "mine"} and "annotations" not in world.get(second)["metadata"]


def test_unkeep_names_the_marker_that_this_user_cannot_take_off(world):
    editor, target = member(world, "edit"), f"ns/{world.name}"
    admin(world).cli("keep", target)
    assert keeper(world) is None and editor.cli("unkeep", target).status == 1
    assert f"{KEEP}=true" in editor.cli("keep", target, "--for", "1d").err
    done = editor.cli("unkeep", target)
    assert done.status == 0 and keeper(world) is None and f"still kept by its annotation {KEEP}" in done.err


def test_a_viewer_can_neither_keep_nor_unkeep(world):
    viewer, target = member(world, "view"), f"ns/{world.name}"
    done = viewer.cli("keep", target)
    assert done.status == 1 and "cannot put a ConfigMap in it" in done.err and keeper(world) is None
    world.config_map(KEEPER_NAME, {KEEPS_NAMESPACE: "true"}, annotations={KEEP: "true"})
    assert viewer.cli("unkeep", target).status == 1 and keeper(world)


def test_rights_on_config_maps_alone_are_enough_and_tell_when_it_is_too_late(world):
    rules = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list", "create", "patch", "delete"]}
    person, target = Person(world.kubeconfig_of(world.account(rules))), f"ns/{world.name}"
    wait_for(lambda: person.cli("keep", target, "--for", "1d").status == 0)
    done = person.cli("unkeep", target)
    assert done.status == 0 and keeper(world) is None and "may not read the Namespace" in done.err
    person.cli("keep", target, "--for", "1d")
    world.remove(manifest("Namespace", world.name))
    wait_for(lambda: "too late" in person.cli("keep", target, "--for", "2d").err)


def test_the_dashboard_keeps_and_unkeeps_for_the_same_person(world):
    previews(world)
    world.run()
    client = create_app(member(world, "edit").cluster, Settings(allow_changes=True)).test_client()
    address = link(client.get(f"/explain?kind=Namespace&name={world.name}"), "Keep")
    page = confirm(client, address, **{"for": "7d"})
    assert keeper(world) and "is kept until" in text(page) and "marker is on a ConfigMap" in text(page)
    first = parse_time(keeper(world)["metadata"]["annotations"][KEEP_UNTIL])
    world.annotate(manifest("Namespace", world.name), {"helm.sh/resource-policy": "keep"})
    assert "helm.sh/resource-policy=keep stays" in text(confirm(client, address, **{"for": "7d"}))
    assert parse_time(keeper(world)["metadata"]["annotations"][KEEP_UNTIL]) == first + 7 * DAY
    assert "still kept by" in text(confirm(client, link(page, "Undo keep"))) and keeper(world) is None


def test_a_namespace_has_an_event_inside_it_that_quotes_nothing(world):
    script = 'function evaluate() return {matching = true, message = "of another team"} end'
    spec = {"resourceDeleteConditions": {"duration": "2d"}, "allowProtectedKinds": ["Namespace"], "schedule": "@daily"}
    world.cleaner(own_namespace(world) | {"evaluate": script}, notifications=[{"name": "e", "type": "Event"}], **spec)
    assert world.run().undelivered == []
    editor = member(world, "edit")
    (event,) = objects(editor.cluster, EVENT, world.name)
    assert "will be deleted" in event["message"] and "another team" not in event["message"]
    (outside,) = (
        one for one in objects(world.cluster, EVENT, "default") if one["involvedObject"]["name"] == world.name
    )
    assert "another team" in outside["message"]
    assert editor.cli(*event["message"].split("`")[1].split()[1:]).status == 0
    (entry,) = world.run().report.entries
    (event,) = objects(editor.cluster, EVENT, world.name)
    assert entry.delete_after > world.now + 6 * DAY and format_time(entry.delete_after) in event["message"]

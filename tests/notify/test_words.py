"""Tests what a message says will happen, where it comes from, and the command that it gives."""

import re
import shlex
from dataclasses import replace

import pytest

from cleaner.allowed_hosts import AllowedHosts
from cleaner.api.errors import BadInput
from cleaner.api.names import KEEP_UNTIL
from cleaner.api.times import parse_time
from cleaner.notify.changes import change_in_words
from cleaner.notify.markup import inert
from cleaner.notify.message import compose
from cleaner.notify.object_events import _note
from cleaner.notify.origin import Origin
from cleaner.notify.postponing import command_for, how_to_postpone
from cleaner.notify.secret import Settings
from cleaner.notify.webhook import webhook
from tests.notify.samples import entry, news
from tests.support.build import NOW, manifest, pod_spec
from tests.support.world import MINE

DELETING = {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}


@pytest.mark.parametrize(
    ("before", "after", "labels", "words"),
    [
        ({"replicas": 3}, {"replicas": 0}, {"was": "3"}, "scaled to zero"),
        ({"replicas": 0}, {"replicas": 2}, {}, "scaled to 2 replicas"),
        ({"replicas": 3}, {"replicas": 0, "paused": True}, {}, "changed"),
        ({"replicas": 0}, {"replicas": 0}, {"a": "b"}, "given other labels"),
        ({}, {"suspend": True}, {}, "suspended"),
        ({}, {"suspend": False}, {}, "changed"),
        ({"replicas": 3} | DELETING, {"replicas": 0} | DELETING, {}, "scaled to zero (which can delete its PVCs)"),
    ],
)
def test_a_change_is_called_only_what_it_shows(before, after, labels, words):
    old, new = (
        manifest("StatefulSet", "a", "apps/v1", **one) for one in ({"spec": before}, {"spec": after, "labels": labels})
    )
    assert change_in_words(old, new) == words


def test_the_command_line_names_the_cluster_and_the_message_gives_a_command_that_works(world, teams):
    template = {"metadata": {"labels": MINE}, "spec": pod_spec()}
    spec = {"replicas": 2, "selector": {"matchLabels": MINE}, "template": template}
    shop = world.create(manifest("Deployment", "shop", "apps/v1", labels=MINE, spec=spec))
    teams.cleaner(world.selector("Deployment", group="apps"), action="Transform", patch="spec: {replicas: 0}")
    result = world.cli("run", world.name, "--cluster-name", "prod", "--dashboard-url", "https://ops.example/a_/")
    assert result.returncode == 0, result.stderr
    [message] = teams.heard("shared")
    assert message["text"].startswith(f"Cleaner {world.name} in cluster prod: 1 pending")
    assert "About to be scaled to zero (1):" in message["text"]
    assert message["text"].endswith(f"Dashboard: https://ops.example/a_/cleaners/{world.name}")
    world.plane.kubectl(*shlex.split(message["entries"][0]["command"])[1:])
    assert teams.run()["shop"].state == "Kept"

    teams.edit(action="Delete", patch=None)
    world.patch(shop, {"metadata": {"annotations": None}})
    date = world.run().report.entries[0].delete_after
    command = shlex.split(teams.heard("shared")[-1]["howToKeep"].partition(": ")[2])
    assert (command[:2], world.cli(*command[1:]).returncode) == (["cleaner", "keep"], 0)
    assert parse_time(world.get(shop)["metadata"]["annotations"][KEEP_UNTIL]) > date


@pytest.mark.parametrize("name", ["a b", "$(id)", "a`;id;`", "a'b", "@all", "_a", "www.a", "a\nid"])
def test_a_name_that_a_chat_would_alter_is_not_put_into_a_command(name):
    told = news(odd := entry(name, days=1, kind="Role"))
    assert how_to_postpone(told) == "To ask for more time: cleaner keep KIND/NAME -n NAMESPACE --for 8d"
    command = command_for(told, odd)
    assert command is None if "\n" in name else shlex.split(command)[2] == f"role/{name}"


def test_only_the_dashboards_own_address_stays_a_link():
    told = replace(news(entry("a", message="https://other.example")), origin=Origin(None, "https://ops.example"))
    text = inert(compose(told, lambda text: True), told.link)
    assert ("https://other" in text, text.endswith(" https://ops.example/cleaners/test")) == (False, True)


@pytest.mark.parametrize(
    "flags", [("a\nb", None), (" ", None), (None, "ops.example"), (None, "https://a:b@ops.example")]
)
def test_a_bad_flag_is_refused(flags):
    with pytest.raises(BadInput, match=r"--cluster-name|--dashboard-url"):
        Origin.from_flags(*flags)


def whole(told):
    return compose(told, lambda text: True)


def test_the_earliest_object_comes_first_even_if_a_later_one_needs_its_warning():
    told = news(entry("new", days=2), entry("warned", days=1, notified_at=NOW)).as_warning()
    assert re.findall(r"(?:shop|configmap)/(\w+)", whole(told)) == ["warned", "new"] * 2
    tight = compose(told, lambda text: len(text) < len(whole(told)))
    assert re.findall(r"configmap/(\w+)", tight) == ["warned"]
    assert "for the first of these 2 objects only" in tight


@pytest.mark.parametrize(
    ("first", "target"),
    [(entry("a", days=1), "configmap/a"), (entry("a", "Failed"), "configmap/a"), (entry("@a", days=1), "KIND/NAME")],
)
def test_no_later_object_is_offered_in_place_of_the_earliest(first, target):
    told = news(*(entry(f"later-{number}", days=2) for number in range(9)), first)
    assert re.findall(r"cleaner keep (\S+)", whole(told)) == [target]


@pytest.mark.parametrize(("kind", "transforms"), [("Namespace", True), ("Namespace", False), ("ConfigMap", True)])
def test_a_command_that_needs_rights_on_the_namespace_says_so(kind, transforms):
    spec = {"action": "Transform", "patch": "metadata: {labels: {a: b}}"} if transforms else {}
    one, other = (entry(name, days=1, kind=kind, namespace=None) for name in "ab")
    texts = whole(news(one, **spec)), whole(news(one, other, **spec)), _note(news(one, **spec), "coming", one).message
    assert ["ask an admin" in text for text in texts] == [kind == "Namespace" and transforms] * 3


def test_what_was_postponed_is_not_called_about_to_be_deleted():
    kept = entry("a", "Kept", days=9, code="Marker", owner="shop", assumes="a warning reaches its owner shop")
    assert whole(replace(news(kept).as_warning(), owner="shop")).splitlines()[3:5] == [
        "Kept for now, and to be deleted later (1):",
        "• ConfigMap shop/a at 2027-03-11T03:00:00Z, after a new warning",
    ]


@pytest.mark.parametrize("owner", [None, "shop"])
def test_an_owner_is_not_told_the_names_of_other_cleaners(owner):
    told = replace(news(entry("a", days=1)), owner=owner)
    told.report.spec.also_selected_by = ["unrelated"]
    sent = webhook(told, Settings("hook", {"WEBHOOK_URL": "http://127.0.0.1"}, AllowedHosts())).payload
    assert ("unrelated" in str(sent), "sooner" in sent["text"]) == (owner is None, True)

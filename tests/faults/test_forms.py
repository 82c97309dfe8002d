"""The dashboard's run now, keep and undo, when they are sent twice or their confirmation is out of date."""

from datetime import timedelta

import pytest

from cleaner.api.catalog import CLEANER
from cleaner.api.names import KEEP, KEEP_UNTIL, PAUSED, RUN_NOW
from cleaner.api.times import format_time, parse_time, utc_now
from cleaner.policy.trigger import Trigger
from cleaner.web import access
from tests.faults.scene import ALWAYS, DELETE, LIST
from tests.support.build import manifest, states
from tests.support.pages import confirm, fields, link, replica, send_at_once, text
from tests.support.proxy import before, refuse

MARK = r"PATCH .*/configmaps/"


@pytest.fixture
def client(world):
    return replica(world.cluster)


@pytest.fixture
def pause(world):
    """Makes a Delete with one object that is due, and gives the switch of its operator's pause, which is on."""
    home = world.create(manifest("Namespace", f"{world.name}-system", annotations={PAUSED: "true"}))
    world.patch(world.cleaner(), {"status": {"operatorNamespace": f"{world.name}-system"}}, "status")
    world.config_map("due")
    world.run()
    return lambda on: world.annotate(home, {PAUSED: "true" if on else None})


def run_address(world):
    return f"/cleaners/{world.name}/run"


def request_of(scene):
    return scene.stored(CLEANER)["metadata"].get("annotations", {}).get(RUN_NOW)


def operate(scene):
    """Does what the operator does with a request. None if there is no new one."""
    return scene.run(trigger=Trigger(run_now=request_of(scene)))


def send(client, address, form):
    return client.post(address, data=form, follow_redirects=True)


def test_run_now_sent_twice_makes_one_run(scene, client):
    world, address = scene.world, run_address(scene.world)
    scene.wanted(world.config_map("a"))
    world.cleaner(resourceDeleteConditions={"occurrences": 2})
    scene.run()
    form = fields(client.get(address))
    answers = send_at_once(scene.proxy, r"PATCH .*/cleaners/", address, form)
    assert all("was asked to run" in text(answer) for answer in answers)
    assert sum(exchange.succeeded for exchange in scene.proxy.seen(r"PATCH .*/cleaners/[^/]*\?")) == 1
    assert "No second run" in text(confirm(client, address))
    operate(scene)
    again = send(client, address, form)
    assert (operate(scene), scene.counts()) == (None, {"a": 2})
    assert "has taken place. No second run" in text(again)


def test_an_old_run_now_form_asks_for_nothing_after_a_later_one(scene, client):
    world, address = scene.world, run_address(scene.world)
    world.cleaner(action="Scan")
    form = fields(client.get(address))
    for _ in range(2):
        confirm(client, address)
        assert operate(scene)
    assert (send(client, address, form).status_code, operate(scene)) == (409, None)


@pytest.mark.parametrize("change", ["pause lifted", "paused", "suspended", "another run"])
def test_run_now_fails_if_what_it_said_is_no_longer_so(scene, client, pause, change):
    world = scene.world
    pause(change in ("pause lifted", "another run"))
    page = client.get(run_address(world))
    assert ("only writes the Report, since" in text(page)) == (change in ("pause lifted", "another run"))
    {
        "pause lifted": lambda: pause(False),
        "paused": lambda: pause(True),
        "suspended": lambda: scene.edit_cleaner(suspend=True),
        "another run": scene.run,
    }[change]()
    assert (send(client, run_address(world), fields(page)).status_code, request_of(scene)) == (409, None)


@pytest.mark.parametrize("lifted", ["before the run", "during the run"])
def test_a_run_confirmed_as_only_writing_the_report_deletes_nothing(scene, client, pause, lifted):
    confirm(client, run_address(scene.world))
    pause(False) if lifted == "before the run" else scene.on(LIST, before(lambda: pause(False)))
    outcome = operate(scene)
    assert (scene.entries()["due"].code, outcome.failure, outcome.unfinished) == ("Stopped", None, False)
    assert scene.world.status()["conditions"][0]["reason"] == "Unconfirmed"
    assert states(scene.run().report) == {"due": "Deleted"}


@pytest.mark.parametrize("between", ["nothing", "an edit", "another run", "an interrupted attempt"])
def test_a_confirmed_run_acts_only_on_the_cleaner_and_the_report_that_were_shown(scene, client, hurried, between):
    world = scene.world
    world.config_map("a")
    world.cleaner(resourceDeleteConditions={"occurrences": 2 if between == "another run" else 1})
    scene.run()
    confirm(client, run_address(world))
    if between == "an edit":
        scene.edit_cleaner(resourceDeleteConditions=None)
    elif between == "another run":
        scene.run()
    elif between == "an interrupted attempt":
        faults = [scene.on(DELETE, refuse(503), times=ALWAYS)]
        faults.append(scene.on(r"PUT .*/reports/", refuse(503), skip=1, times=ALWAYS))
        assert scene.run(trigger=Trigger(run_now=request_of(scene)), true=False).unfinished
        for fault in faults:
            fault.times = 0
    operate(scene)
    assert scene.entries()["a"].code == ("Stopped" if between in ("an edit", "another run") else "Deleted")


def test_a_request_that_went_out_of_date_unstarted_can_be_replaced(scene, client, pause):
    confirm(client, run_address(scene.world))
    pause(False)
    assert "No second run" not in text(confirm(client, run_address(scene.world)))
    assert states(operate(scene).report) == {"due": "Deleted"}


def address_of(world, verb):
    return f"/{verb}?kind=ConfigMap&namespace={world.name}&name=a"


def markers(world, obj):
    return world.get(obj)["metadata"].get("annotations", {})


def test_extend_sent_twice_extends_once(scene, client):
    world, until = scene.world, utc_now() + timedelta(days=20)
    obj = world.config_map("a", annotations={KEEP_UNTIL: format_time(until)})
    address = link(client.get(address_of(world, "explain")), "Extend")
    form = fields(client.get(address)) | {"for": "7d"}
    assert all("is kept" in text(answer) for answer in send_at_once(scene.proxy, MARK, address, form))
    assert "is kept already" in text(send(client, address, form))
    assert parse_time(markers(world, obj)[KEEP_UNTIL]) == until + timedelta(days=7)


def test_keep_takes_a_form_with_only_the_released_fields(world, client):
    obj, address = world.config_map("a", annotations={KEEP: "true"}), address_of(world, "keep")
    answer = send(client, address, {"csrf_token": fields(client.get(address))["csrf_token"], "for": "7d"})
    assert "keeps it after that time" in text(answer)
    assert parse_time(markers(world, obj)[KEEP_UNTIL]) > utc_now() + timedelta(days=6)


@pytest.mark.parametrize(
    ("stale", "code"),
    [({"shown": "another"}, 409), ({"from": "2020-01-01"}, 409), ({"from": "x"}, 400), ({"from": "9999-12-31"}, 400)],
)
def test_a_keep_form_for_another_object_or_time_marks_nothing(world, client, stale, code):
    obj = world.config_map("a")
    assert confirm(client, address_of(world, "keep"), **{"for": "7d"} | stale).status_code == code
    assert markers(world, obj) == {}


@pytest.mark.parametrize("deleted", ["before the form is sent", "just before the marker", "with its Namespace"])
def test_keep_of_a_terminating_object_says_that_it_is_too_late(scene, deleted):
    world, client = scene.world, replica(scene.proxy.cluster)
    obj, address = world.config_map("a"), address_of(world, "keep")
    world.patch(obj, {"metadata": {"finalizers": ["example.com/held"]}})
    form = fields(client.get(address))
    if deleted == "just before the marker":
        scene.on(MARK, before(lambda: world.remove(obj)))
    else:
        world.remove(obj if deleted == "before the form is sent" else manifest("Namespace", world.name))
    for answer in (send(client, address, form), client.get(address)):
        assert (answer.status_code, "too late" in text(answer)) == (409, True)
    world.patch(obj, {"metadata": {"finalizers": None}})


def test_undo_sent_twice_takes_our_markers_off_and_says_so(scene, client):
    world, theirs = scene.world, {"helm.sh/resource-policy": "keep"}
    obj = world.config_map("a", annotations={KEEP: "true"} | theirs)
    address = link(client.get(address_of(world, "explain")), "Undo keep")
    form = fields(client.get(address))
    assert [answer.status_code for answer in send_at_once(scene.proxy, MARK, address, form)] == [200, 200]
    assert "nothing left to take off" in text(send(client, address, form))
    assert markers(world, obj) == theirs


def test_an_old_undo_form_does_not_undo_a_later_keep(world, client):
    obj, address = world.config_map("a", annotations={KEEP: "true"}), address_of(world, "unkeep")
    form = fields(client.get(address))
    send(client, address, form)
    world.annotate(obj, {KEEP: "true"})
    assert (send(client, address, form).status_code, markers(world, obj)) == (409, {KEEP: "true"})


def test_undo_of_an_older_marker_works_on_an_object_that_others_keep_writing(world, client, monkeypatch):
    obj, address = world.config_map("a", annotations={KEEP: "true"}), address_of(world, "unkeep")
    monkeypatch.setattr(access, "utc_now", lambda: utc_now() + timedelta(minutes=1))
    form = fields(client.get(address))
    world.plane.kubectl("label", "configmap", "a", "-n", world.name, "busy=yes")
    send(client, address, form)
    assert markers(world, obj) == {}

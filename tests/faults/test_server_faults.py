"""Tests an API server that is busy, failing, unreachable or returning garbage."""

import pytest

from cleaner.api.names import KEEP
from cleaner.kube import connection
from cleaner.run import pipeline
from tests.faults.scene import (
    ALWAYS,
    CREATE_REPORT,
    DELETE,
    LIST,
    NEXT_PAGE,
    READ_CLEANER,
    READ_NAMESPACE,
    READ_REPORT,
    SURVEY,
    UPDATE_REPORT,
    WRITE_STATUS,
)
from tests.support.build import manifest, states
from tests.support.proxy import after, before, cut, cut_halfway, garble, lose_answer, refuse, reply

pytestmark = pytest.mark.usefixtures("hurried")

PASSING = {
    "429": refuse(429, Retry_After="1"),
    "500": refuse(500),
    "503": refuse(503),
    "401": refuse(401),
    "a gateway's page": reply(502, b"<html>Bad Gateway</html>"),
    "cut before": cut,
    "cut halfway": cut_halfway,
    "answer lost": lose_answer,
}
NONSENSE = {
    "half of the JSON": garble,
    "an empty map": reply(200, {}),
    "a Status": reply(200, {"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure"}),
    "a stray 404": reply(404, b"404 page not found"),
}


@pytest.fixture
def second_run_deletes(scene, world):
    """Three objects that the next run deletes, and one that is kept."""
    due = [world.config_map(name) for name in "abc"]
    scene.kept()
    world.cleaner(resourceDeleteConditions={"occurrences": 1})
    world.run()
    return due


@pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)
def test_transient_fault_at_every_request_changes_nothing(scene, world, second_run_deletes, small_parts, fault):
    spoilt = set()

    def once_each(exchange):
        request = (repr(exchange), exchange.body)
        if exchange.method == "PUT" or ("resourceVersion" in str(exchange.body) and exchange.method == "PATCH"):
            request = repr(exchange), len(scene.proxy.seen(DELETE))  # A retry of these has a new body.
        first = request not in spoilt
        spoilt.add(request)
        return fault(exchange) if first else exchange.pass_on()

    scene.wanted(world.config_map("new"))
    scene.on("projectsveltos|configmaps|namespaces|/apis?$", once_each, times=ALWAYS)
    assert scene.run().failure is None
    assert states(world.report()) == {"a": "Deleted", "b": "Deleted", "c": "Deleted", "kept": "Kept", "new": "Pending"}
    assert scene.counts() == {"a": 2, "b": 2, "c": 2, "kept": 2, "new": 1}
    assert scene.has_no_spare_parts()
    assert world.status()["summary"]["deleted"] == 3 and "activeRun" not in world.status()


@pytest.mark.parametrize(
    "fault",
    [refuse(410), refuse(429), refuse(500), refuse(403), cut, cut_halfway, garble, reply(200, {"items": [1]})],
    ids=["expired token", "429", "500", "403", "cut", "cut halfway", "half of the JSON", "not objects"],
)
def test_list_that_breaks_off_halfway_changes_no_entry(scene, world, second_run_deletes, short_pages, fault):
    stored = scene.stored()
    scene.on(NEXT_PAGE, fault, times=ALWAYS)
    scene.run()
    assert "broke off halfway" in world.status()["failureMessage"]
    assert world.status()["conditions"][0]["status"] == "False"
    assert scene.stored() == stored and all(map(world.exists, second_run_deletes))


def test_run_that_meets_an_expired_token_counts_once(scene, world, second_run_deletes, short_pages):
    scene.on(NEXT_PAGE, refuse(410))
    assert scene.run().failure is None
    assert set(scene.counts().values()) == {2} and "failureMessage" not in world.status()


def test_list_that_never_ends_fails(scene, world, second_run_deletes, short_pages):
    scene.on(NEXT_PAGE, lambda exchange: scene.proxy.seen(LIST)[0].real, times=20)
    assert "same page again" in scene.run().failure[1]


@pytest.mark.parametrize("step", [READ_REPORT, LIST, READ_NAMESPACE], ids=["Report", "list", "Namespace"])
@pytest.mark.parametrize("fault", [*NONSENSE.values(), refuse(503)], ids=[*NONSENSE, "503"])
def test_read_that_fails_is_never_taken_for_absence(scene, world, second_run_deletes, step, fault):
    stored = scene.stored()
    scene.on(step, fault, times=ALWAYS)
    assert scene.run().failure[0] == "RunFailed"
    assert scene.stored() == stored and all(map(world.exists, second_run_deletes))


def test_one_stray_404_does_not_wipe_the_history(scene, world, second_run_deletes):
    scene.on(READ_REPORT, NONSENSE["a stray 404"])
    assert scene.run().unfinished
    scene.run()
    assert set(scene.counts().values()) == {2}


def test_unreadable_discovery_is_an_error_and_no_traceback(scene, world, second_run_deletes):
    scene.on("GET /apis$", garble, times=ALWAYS)
    assert "cannot read /apis" in scene.run().failure[1]


@pytest.mark.parametrize("fault", [cut, refuse(410), refuse(429)], ids=["cut", "410", "429"])
def test_search_for_kept_dependents_that_breaks_off_deletes_nothing(scene, world, fault):
    owner = scene.wanted(world.config_map("owner"))
    scene.wanted(world.create(manifest("ConfigMap", "child", annotations={KEEP: "true"}, owners=[owner])))
    world.cleaner()
    scene.on(SURVEY, fault, times=ALWAYS)
    assert scene.run().unfinished


@pytest.mark.parametrize("code", [403, 500])
def test_report_that_cannot_be_stored_deletes_nothing(scene, world, code):
    scene.wanted(world.config_map("a"))
    world.cleaner()
    scene.on(CREATE_REPORT, refuse(code), times=ALWAYS)
    assert scene.run().report is None
    assert "cannot store the Report" in world.status()["failureMessage"]


@pytest.mark.parametrize("step", [CREATE_REPORT, UPDATE_REPORT], ids=["part", "head"])
def test_failed_writes_of_a_report_leave_the_last_one_and_no_parts(scene, world, second_run_deletes, small_parts, step):
    for name in "def":
        scene.wanted(world.config_map(name))
    report = world.report()
    scene.on(step, refuse(403), times=ALWAYS, skip=step == CREATE_REPORT)
    assert scene.run().report is None
    assert world.report() == report and scene.has_no_spare_parts()


def test_parts_stay_if_a_head_may_name_them(scene, world, second_run_deletes, small_parts):
    scene.on(UPDATE_REPORT, lose_answer)
    scene.on(UPDATE_REPORT, refuse(403), times=ALWAYS)
    assert scene.run().report is None
    assert scene.counts() == {"a": 2, "b": 2, "c": 2, "kept": 2}


@pytest.mark.parametrize(
    "fault",
    [refuse(403), refuse(429), refuse(500), cut, *list(NONSENSE.values())[1:]],
    ids=["403", "429", "500", "cut", *list(NONSENSE)[1:]],
)
def test_delete_that_fails_keeps_its_history_and_stops_no_other(scene, world, second_run_deletes, fault):
    scene.wanted(second_run_deletes[1])
    scene.on(DELETE + "b", fault, times=ALWAYS)
    assert scene.run().failure[0] == "ObjectsFailed"
    assert states(world.report()) == {"a": "Deleted", "b": "Failed", "c": "Deleted", "kept": "Kept"}
    assert scene.counts()["b"] == 2


def test_answer_that_breaks_the_code_fails_one_object_only(scene, world, second_run_deletes, in_turn):
    scene.on(DELETE + "a", reply(200, {"metadata": "nonsense"}))
    world.run(cluster=scene.proxy.cluster)
    assert states(world.report()) == {"a": "Failed", "b": "Deleted", "c": "Deleted", "kept": "Kept"}


def test_all_deletes_wait_after_one_429(scene, world, second_run_deletes, in_turn, monkeypatch):
    pauses = []
    monkeypatch.setattr(connection.time, "sleep", pauses.append)
    scene.on(DELETE, refuse(429, Retry_After="25"))
    scene.run()
    assert pauses[0] == 25 and len(pauses) > len(second_run_deletes)


def test_what_was_done_is_recorded_after_a_long_outage(scene, world, second_run_deletes, monkeypatch):
    monkeypatch.setattr(pipeline, "RECORDING_PATIENCE", 60)
    scene.on(UPDATE_REPORT, cut, skip=1, times=connection.ATTEMPTS + 1)
    assert scene.run().failure is None
    assert world.report().spec.summary.deleted == 3


@pytest.mark.parametrize("code", [422, 503])
def test_status_that_cannot_be_written_fails_the_run_but_hides_nothing(scene, world, second_run_deletes, code):
    scene.on(DELETE, after(lambda: scene.on(WRITE_STATUS, refuse(code), times=ALWAYS)))
    outcome = scene.run()
    assert outcome.report.spec.summary.deleted == 3
    assert outcome.unfinished and "cannot write the Cleaner's status" in outcome.failure[1]


def test_run_that_cannot_see_its_cleaner_stops_deleting(scene, world, second_run_deletes, in_turn):
    scene.wanted(second_run_deletes[1])
    scene.on(DELETE, before(lambda: scene.on(READ_CLEANER, refuse(503), times=ALWAYS)))
    outcome = scene.run()
    assert outcome.unfinished and outcome.failure[0] == "Interrupted"
    assert "not acted on" in scene.entries()["b"].reason

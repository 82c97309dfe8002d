"""Which of another run's reads a run is given, and when it must read for itself."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import count
from threading import Event

import pytest

from cleaner.api.errors import CleanerError
from cleaner.api.times import utc_now
from cleaner.kube import shared_reads
from cleaner.kube.shared_reads import ListKey, Share, SharedReads

KEY = ListKey(None, "/api/v1/secrets", None, None, metadata_only=False)


class Runs:
    """Each list that is really read has one object, named by its number."""

    def __init__(self):
        self.reads, self.due, self._numbers = SharedReads(), utc_now(), count(1)

    def pages(self, during=lambda: None):
        number = next(self._numbers)
        during()
        yield [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": number}, "data": {}}]

    def list(self, key=KEY, due=None, **more):
        share = Share(self.reads, due or self.due)
        with share.stage():
            return [obj for page in share.pages(key, self.pages(**more)) for obj in page]

    def number(self, *given, **more):
        (obj,) = self.list(*given, **more)
        return obj["metadata"]["name"]


@pytest.fixture
def runs():
    return Runs()


def test_list_serves_only_the_same_identity_and_query_and_each_gets_its_own_objects(runs):
    runs.list()[0]["data"]["changed"] = "by the first run"
    assert runs.list()[0]["data"] == {}
    assert runs.list(KEY._replace(metadata_only=True)) == [
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": 1}}
    ]
    others = [KEY._replace(**{name: "other"}) for name in ("impersonate", "path", "labels", "fields")]
    assert [runs.number(key._replace(metadata_only=True)) for key in others] == [2, 3, 4, 5]
    assert [runs.number(key) for key in others] == [6, 7, 8, 9]


def test_read_that_began_before_the_run_was_due_or_long_ago_is_not_used(runs, monkeypatch):
    assert [runs.number(), runs.number(due=utc_now() + timedelta(seconds=1)), runs.number()] == [1, 2, 2]
    monkeypatch.setattr(shared_reads, "GOOD_FOR", 0)
    assert runs.number() == 3


def test_nothing_is_shared_across_a_time_in_which_a_run_acts(runs):
    def act():
        with runs.reads.acting():
            pass

    runs.list()
    with runs.reads.acting():
        assert [runs.number(), runs.number()] == [2, 3]
    assert [runs.number(during=act), runs.number(), runs.number()] == [4, 5, 5]


def test_run_reads_for_itself_outside_a_stage_and_when_it_reads_again(runs):
    share = Share(runs.reads, runs.due)

    def number():
        return next(share.pages(KEY, runs.pages()))[0]["metadata"]["name"]

    with share.stage():
        assert [number(), number()] == [1, 2]
    assert [number(), share.oldest] == [3, None]


@pytest.mark.parametrize("limit", ["LIST_BYTES", "MOST_BYTES"])
def test_list_that_is_too_large_is_read_whole_by_each(runs, monkeypatch, limit):
    monkeypatch.setattr(shared_reads, limit, 1)
    assert [runs.number(), runs.number()] == [1, 2]


def test_failure_is_not_handed_on_and_a_hanging_read_holds_nobody(runs, monkeypatch):
    began, released = Event(), Event()

    def hang_and_fail():
        began.set()
        released.wait(60)
        raise CleanerError("refused")

    monkeypatch.setattr(shared_reads, "WAITS_FOR", 0.01)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(runs.list, during=hang_and_fail)
        began.wait(60)
        assert runs.number() == 2
        released.set()
        assert str(first.exception()) == "refused"
    assert [runs.number(), runs.number()] == [3, 3]

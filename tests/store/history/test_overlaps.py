from cleaner.policy.key import CleanerKey
from cleaner.store.history.items import Record
from cleaner.store.history.overlaps import each_once
from tests.support.history import deletion


def record(cleaner, name, *along, cpu=0, **more):
    taken = {"goesWith": [deletion(one)["resource"] for one in along], "goesWithCount": len(along)}
    return Record(CleanerKey.named(cleaner), {}, deletion(name, freedIn={"shop": [cpu, 0, 0]}, **taken | more))


def shown(*records):
    return [(one.cleaner.name, *(ref["name"] for ref in one.objects)) for one in each_once(records)]


def test_dependent_that_another_cleaner_deleted_itself_counts_once():
    both = record("a", "owner", "pod", "other", cpu=300), record("b", "pod", cpu=100)
    assert shown(*both) == [("a", "owner", "other"), ("b", "pod")]
    owner = each_once(both)[0].fields
    assert (owner["goesWithCount"], owner["freedIn"]) == (1, {"shop": [200, 0, 0]})


def test_uncertain_record_gives_way_to_any_certain_one():
    assert shown(record("a", "x", uncertain=True), record("b", "x")) == [("b", "x")]
    assert shown(record("a", "x", uncertain=True), record("b", "owner", "x")) == [("b", "owner", "x")]
    assert shown(record("a", "x", uncertain=True), record("b", "x", uncertain=True)) == [("a", "x")]


def test_nothing_that_went_is_hidden():
    assert shown(record("a", "x", "child", uncertain=True), record("b", "x")) == [("a", "x", "child"), ("b", "x")]


def test_request_to_delete_and_the_removal_of_the_finalizer_are_two_acts():
    assert len(shown(record("a", "x"), record("b", "x", version="7", uncertain=True))) == 2

"""Tests whose an object is, and the fields that say so."""

import pytest

from cleaner.api.errors import InvalidCleaner
from cleaner.api.objects import meta_of
from cleaner.api.parsing import parse_cleaner
from cleaner.policy.owners import OwnerUnknown, owner_of
from cleaner.validation import warnings
from tests.support.build import NOW, cleaner_manifest, manifest, scan_objects

HOME = {"shop": meta_of(manifest("Namespace", "shop", labels={"team": "home"}))}
SLACK = {"name": "a", "type": "Slack", "notificationRef": {"namespace": "ops", "name": "slack"}}


def owner(namespaces=HOME, kind="ConfigMap", **metadata):
    return owner_of(meta_of(manifest(kind, "a", namespace="shop", **metadata)), ["team", "contact"], namespaces)


def per_owner(pattern):
    return SLACK | {"perOwner": {"secretName": pattern}}


def test_the_first_key_on_the_object_counts_and_then_its_namespace():
    assert owner(labels={"contact": "b"}, annotations={"team": "a"}) == "a"
    assert owner(labels={"team": "", "contact": "b"}) == "b"
    assert (owner(), owner({"shop": None})) == ("home", None)


def test_a_namespace_that_cannot_be_read_is_not_one_without_an_owner():
    assert owner({"shop": "forbidden"}, labels={"team": "a"}) == "a"
    with pytest.raises(OwnerUnknown):
        owner({"shop": "forbidden"})


def test_values_that_cannot_be_shown_as_they_are_stay_apart():
    owners = [owner(annotations={"team": value}) for value in ("a b", "a\nb", "a\tb", "a" * 300, "a" * 301)]
    assert len(set(owners)) == len(owners)
    assert all(one.isprintable() and len(one) < 100 for one in owners)


def test_a_copy_of_a_secret_is_not_shown_as_its_owner():
    assert "hunter2hunter2" not in owner(kind="Secret", annotations={"team": '{"data": {"a": "hunter2hunter2"}}'})


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"resourceDeleteConditions": {"notifiedFor": "2d"}}, "no notification can warn"),
        *(
            ({"resourceDeleteConditions": {"notifiedFor": "2d"}, "notifications": [SLACK | {"type": type}]}, "can warn")
            for type in ("Event", "CleanerReport", "NamespacedReport")
        ),
        ({"notifications": [per_owner("slack-{owner}")]}, "add ownerKeys"),
        ({"ownerKeys": ["a b"]}, r"ownerKeys\[0\]"),
        ({"ownerKeys": ["a"], "notifications": [per_owner("{owner}") | {"type": "Event"}]}, "remove perOwner"),
        *(
            ({"ownerKeys": ["a"], "notifications": [per_owner(pattern)]}, "perOwner.secretName")
            for pattern in ("slack", "{owner}-{owner}", "ops/{owner}", "{team}-{owner}")
        ),
    ],
)
def test_a_cleaner_that_could_not_warn_as_it_says_is_invalid(spec, words):
    with pytest.raises(InvalidCleaner, match=words):
        parse_cleaner(cleaner_manifest(**spec))


def test_validate_warns_of_a_pattern_that_fits_every_secret():
    for pattern, expected in (("{owner}", True), ("a-{owner}", False)):
        cleaner = parse_cleaner(cleaner_manifest(ownerKeys=["team"], notifications=[per_owner(pattern)]))
        assert any(problem.path[-1] == "secretName" for problem in warnings(cleaner, NOW)) is expected


def test_every_secret_that_per_owner_can_choose_is_in_use():
    user = cleaner_manifest(name="user", ownerKeys=["team"], notifications=[per_owner("to-{owner}.chat")])
    places = [("ops", "to-a.chat"), ("ops", "to-a"), ("ops", "a.chat"), ("shop", "to-b.chat")]
    secrets = [manifest("Secret", name, namespace=namespace) for namespace, name in places]
    unused = scan_objects(cleaner_manifest({"kind": "Secret", "unused": True}), [user, *secrets])
    assert unused.keys() == {"to-a", "a.chat", "to-b.chat"}

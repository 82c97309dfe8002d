"""The owners of one namespace cost work in step with their number, and hold nothing in another namespace."""

import re

import pytest

from cleaner.api.names import KEEP
from cleaner.api.objects import meta_of
from cleaner.policy import cascade
from cleaner.policy.ties import Scope, Survey, Ties
from cleaner.restore.order import waves
from tests.support.build import cleaner_manifest, manifest, scan_objects
from tests.support.growth import growth

KEPT = {KEEP: "true"}
DUE = {"kind": "ConfigMap", "labelSelector": "due"}


def thing(name, *owners, kind="ConfigMap", namespace="a", due=True, **more):
    labels, metadata = {"due": "yes"} if due else None, {"uid": f"uid-{name}"}
    return manifest(kind, name, namespace=namespace, labels=labels, owners=owners, metadata=metadata, **more)


def chain(length):
    objects = [thing("link-0")]
    for number in range(1, length):
        objects.append(thing(f"link-{number}", objects[-1]))
    return objects


def codes(objects, **spec):
    return {name: entry.code for name, entry in scan_objects(cleaner_manifest(DUE, **spec), objects).items()}


def test_a_chain_of_owners_is_scanned_and_forecast_in_linear_steps():
    def scanning(length):
        return lambda: scan_objects(cleaner_manifest(DUE, schedule="@hourly"), chain(length))

    assert growth(scanning, 100) < 2.4


def test_a_chain_of_owners_is_ordered_for_a_restore_in_linear_steps():
    assert list(waves(chain(4)[::-1])) == [[3], [2], [1], [0]]
    assert growth(lambda length: lambda: list(waves(chain(length))), 200) < 2.2


def test_the_top_of_a_deep_chain_takes_all_of_it():
    entries = scan_objects(cleaner_manifest(DUE, schedule="@hourly"), chain(40))
    assert [entries[f"link-{number}"].code for number in (0, 1, 39)] == ["Due", "Entangled", "Due"]
    assert entries["link-1"].goes_with.name == "link-0"


def test_a_marker_at_the_bottom_of_a_deep_chain_keeps_all_of_it():
    objects = chain(40)
    assert "Due" not in codes([*objects, thing("precious", objects[-1], due=False, annotations=KEPT)]).values()


def test_a_deep_chain_does_not_get_past_the_blast_radius():
    assert codes(chain(40), blastRadiusLimit={"maxCount": 20})["link-0"] == "BlastRadius"


def test_shared_dependents_use_up_only_their_own_namespaces_steps(monkeypatch):
    monkeypatch.setattr(cascade, "STEPS", 100)
    monkeypatch.setattr(cascade, "STEPS_FOR_EACH_OBJECT", 0)
    owners, other = [thing(f"owner-{number}") for number in range(30)], thing("other", namespace="b")
    found = codes([*owners, thing("hub", *owners, due=False), other, thing("its", other, namespace="b", due=False)])
    assert found.pop("other") == "Due"
    assert sorted(found.values()) == ["Due"] * 4 + ["Entangled"] * 26


@pytest.mark.parametrize("namespace", ["b", None])
def test_a_reference_from_outside_the_owners_namespace_keeps_nothing(namespace):
    owner, kind = thing("owner"), "Secret" if namespace else "PersistentVolume"
    pin = thing("pin", owner, kind=kind, namespace=namespace, due=False, annotations=KEPT)
    assert codes([owner, pin]) == {"owner": "Due"}


@pytest.mark.parametrize("forged", [thing("stays"), manifest("Namespace", "a", metadata={"uid": "none"})])
def test_a_reference_from_another_namespace_does_not_make_an_owner_look_deleted(forged):
    owner, stays = thing("owner"), thing("stays", due=False)
    shared = thing("shared", owner, stays, due=False, annotations=KEPT)
    assert codes([owner, stays, shared, thing("pin", forged, namespace="b", due=False)]) == {"owner": "Due"}


def test_reading_each_stateful_sets_storage_again_takes_linear_steps():
    def rereading(count):
        survey, sets = Survey(), []
        for number in range(count):
            parts = (f"db{number}", "StatefulSet", "a"), (f"data-db{number}-0", "PersistentVolumeClaim", "a")
            parts += ((f"pv-{number}", "PersistentVolume", None),)
            owner, claim, volume = metas = [meta_of(thing(name, kind=kind, namespace=ns)) for name, kind, ns in parts]
            survey.objects |= {meta.ref.key: meta for meta in metas}
            survey.claims[owner.ref.key] = re.compile(rf"data-db{number}-(\d+)")
            survey.bound[volume.ref.key] = claim.ref.key
            sets.append(owner.ref)
        ties = Ties(survey)
        judge = cascade.Cascade(ties, None, [])

        def work():
            for ref in sets:
                scopes = judge.scopes(ref, cascade.Fallout(taken=tuple(ties.dependents(ref))))
                assert Scope(("", "PersistentVolume"), None, f"pv-{ref.name[2:]}") in scopes
                assert len([meta for scope in scopes for meta in ties.within(scope)]) == 2

        return work

    assert growth(rereading, 240) < 2.2

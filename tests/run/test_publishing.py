"""Tests the copies of a Report that the notification type NamespacedReport puts in namespaces."""

import json
from dataclasses import fields, replace
from datetime import timedelta

import orjson
import pytest

from cleaner.api.catalog import NAMESPACED_REPORT
from cleaner.api.names import API_VERSION, COPY_LABEL, KEEP
from cleaner.api.namespaced_report import copy_name
from cleaner.api.objects import ManagedBy, Ref
from cleaner.api.report import Entry, KeptBy, ReportSpec, Terminating, new_report
from cleaner.api.times import format_time
from cleaner.operator.reconcile import Reconciler
from cleaner.policy.reasons import CODES
from cleaner.run.publishing import copies_of
from cleaner.run.runner import Runner
from cleaner.sandbox.processes import wait_for
from cleaner.store.published import Copies
from cleaner.validation import load_cleaner
from tests.support.build import NOW, cleaner_manifest, manifest, states
from tests.support.teams import COPIES, own_namespace, previews
from tests.support.world import MINE

LATER = {"resourceDeleteConditions": {"duration": "30d"}, "notifications": COPIES}


def copy_in(world, namespace=None, name=None):
    return world.cluster.get(NAMESPACED_REPORT, namespace or world.name, copy_name(name or world.name))


def named_in(copy):
    return sorted(entry["resource"]["name"] for entry in copy["spec"]["resourceInfo"])


def neighbour(world, suffix):
    """Another namespace, with one ConfigMap that `everywhere` selects."""
    name = world.create(manifest("Namespace", f"{world.name}-{suffix}"))["metadata"]["name"]
    world.config_map(f"of-{suffix}", {"of": world.name}, namespace=name)
    return name


def everywhere(world):
    return {"kind": "ConfigMap", "labelSelector": f"of={world.name}"}


def test_each_namespace_gets_its_own_entries_until_it_has_none(world):
    other, mine = neighbour(world, "b"), world.config_map("mine", {"of": world.name})
    spec = LATER | {"schedule": "0 3 * * *", "allowProtectedKinds": ["Namespace"]}
    cleaner = world.cleaner(everywhere(world), {"kind": "Namespace", "namespace": other}, **spec)
    outcome = world.run()
    assert outcome.undelivered == [] and world.status()["notifications"][0]["lastSentTime"]
    assert named_in(copy_in(world)) == ["mine"] and other not in json.dumps(copy_in(world))
    assert named_in(copy_in(world, other)) == ["of-b", other]
    assert copy_in(world)["spec"]["summary"]["matched"] == 1
    table = world.plane.kubectl("get", "namespacedreports", "-n", other).stdout
    assert f"Namespace/{other} and 1 more" in table and format_time(outcome.report.entries[0].delete_after) in table

    world.remove(mine)
    world.run()
    assert copy_in(world) is None and copy_in(world, other)
    # The garbage collector follows this reference when the Cleaner is deleted.
    assert [owner["uid"] for owner in copy_in(world, other)["metadata"]["ownerReferences"]] == [
        cleaner["metadata"]["uid"]
    ]
    world.patch(cleaner, {"spec": {"notifications": []}})
    world.run()
    assert copy_in(world, other) is None and "copiesGeneration" not in world.status()


def test_an_unchanged_copy_is_written_only_once_an_hour_and_is_never_history(world):
    world.config_map("a")
    world.cleaner(schedule="* * * * *", **LATER)
    world.run()
    first = copy_in(world)
    world.run()
    assert copy_in(world) == first
    world.patch(
        first,
        {"spec": {"resourceInfo": [first["spec"]["resourceInfo"][0] | {"firstOccurrence": "2001-01-01T00:00:00Z"}]}},
    )
    assert states(world.run(after=timedelta(minutes=61)).report) == {"a": "Pending"}
    assert copy_in(world)["spec"]["runTime"] == format_time(world.now)
    assert copy_in(world)["spec"]["resourceInfo"][0]["occurrences"] == 3


def test_the_longest_name_has_a_copy(world):
    name = f"{world.name}.".ljust(253, "x")
    world.config_map("a")
    world.cleaner(name=name, **LATER)
    assert world.run(name).undelivered == []
    assert copy_in(world, name=name)["spec"]["copyOf"]["cleaner"] == name
    assert copy_name(name) != copy_name(name[:-1] + "y")


@pytest.mark.parametrize("code", CODES)
def test_no_text_and_no_foreign_name_reaches_a_copy(code):
    foreign = Ref(api_version="v1", kind="Secret", namespace="leak", name="leak", uid="leak")
    own = Ref(api_version="v1", kind="Namespace", name="mine")
    entry = Entry(resource=own, state=CODES[code][0], code=code, goes_with=foreign, lingering=[foreign])
    entry = replace(
        entry, kept_by=KeptBy(marker=KEEP, resource=foreign), managed_by=ManagedBy(tool="Flux", name="leak")
    )
    texts = [one.name for one in fields(Entry) if "str" in str(one.type) and getattr(entry, one.name) is None]
    entry = replace(entry, **{name: "leak" for name in texts if name not in ("owner", "deleted_by", "announced_as")})
    entries = [entry, replace(entry, kept_by=None), Entry(resource=foreign)]
    stuck = [Terminating(resource=ref, since=NOW, reason="leak") for ref in (own, foreign)]
    spec = ReportSpec(resource_info=entries, terminating=stuck, also_selected_by=["leak"], deleted_names="leak")
    copies = copies_of(load_cleaner(cleaner_manifest(**LATER)), new_report("test", spec), NOW)
    if CODES[code][0] == "Deleted":
        assert "mine" not in copies
    else:
        stored = orjson.dumps(copies["mine"].spec())
        assert b"leak" not in stored and orjson.loads(stored)["summary"]["matched"] == 2


def test_a_large_copy_fits_and_has_the_most_urgent_entries(world):
    def entry(day):
        ref = Ref(api_version="v1", kind="ConfigMap", namespace=world.name, name=f"{day}-".ljust(250, "x"))
        return Entry(resource=ref, code="Waiting", delete_after=NOW + timedelta(days=day))

    cleaner = world.cleaner(**LATER)
    entries = [
        *map(entry, range(4000, 0, -1)),
        Entry(resource=Ref(api_version="v1", kind="Namespace", name=world.name)),
    ]
    wanted = copies_of(load_cleaner(cleaner), new_report(world.name, ReportSpec(resource_info=entries)), NOW)
    assert Copies(world.cluster, cleaner).replace_with(wanted, NOW) == {}
    spec = copy_in(world)["spec"]
    assert [one["resource"]["name"][:2] for one in spec["resourceInfo"][:3]] == ["t-", "1-", "2-"]
    assert 0 < spec["copyOf"]["omitted"] == spec["summary"]["matched"] - len(spec["resourceInfo"])


def test_a_namespace_that_refuses_affects_only_itself(world):
    taken, going = neighbour(world, "taken"), neighbour(world, "going")
    theirs = world.create(manifest("NamespacedReport", copy_name(world.name), API_VERSION, namespace=taken, spec={}))
    held = world.patch(manifest("ConfigMap", "of-going", namespace=going), {"metadata": {"finalizers": ["a.b/c"]}})
    world.callback(world.patch, held, {"metadata": {"finalizers": None}})
    world.remove(manifest("Namespace", going))
    world.config_map("mine", {"of": world.name})
    cleaner = world.cleaner(everywhere(world) | {"excludeDeleted": False}, **LATER)
    world.run()
    problem = world.status()["notifications"][0]["failureMessage"]
    assert "2 namespaces" in problem and f"{going}: " in problem and f"{taken}: " in problem
    assert named_in(copy_in(world)) == ["mine"]
    world.patch(cleaner, {"spec": {"notifications": []}})
    world.run()
    assert world.get(theirs) == theirs


def test_a_wildcard_neither_matches_a_copy_nor_is_held_by_it(world):
    world.config_map("a")
    world.cleaner(**LATER)
    world.run()
    world.patch(copy_in(world), {"metadata": {"labels": MINE}})
    world.cleaner(world.selector("*"), name=f"{world.name}-all", action="Scan")
    assert list(states(world.run(f"{world.name}-all").report)) == ["a"]
    ours = {"group": NAMESPACED_REPORT.group, "kind": NAMESPACED_REPORT.kind, "labelSelector": COPY_LABEL}
    world.cleaner(ours | {"namespace": world.name}, name=f"{world.name}-x", action="Transform", patch='{"spec": null}')
    assert [entry.code for entry in world.run(f"{world.name}-x").report.entries] == ["Protected"]


def test_an_empty_namespace_with_a_copy_stays_unused_and_goes(world):
    conditions = {"resourceDeleteConditions": {"occurrences": 1}, "allowProtectedKinds": ["Namespace"]}
    world.cleaner(own_namespace(world) | {"unused": True}, notifications=COPIES, **conditions)
    assert states(world.run().report) == {world.name: "Pending"} and copy_in(world)
    outcome = world.run()
    assert states(outcome.report) == {world.name: "Deleted"} and outcome.failure is None and not outcome.undelivered


def test_an_account_gets_copies_only_where_it_sees_matches(world):
    other = neighbour(world, "b")
    world.config_map("mine", {"of": world.name})
    account = world.account({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"]})
    cleaner = world.cleaner(everywhere(world) | {"namespace": world.name}, serviceAccountRef=account, **LATER)
    wait_for(lambda: world.run().report)
    assert named_in(copy_in(world)) == ["mine"]
    world.patch(
        cleaner, {"spec": {"resourcePolicySet": {"resourceSelectors": [everywhere(world) | {"namespace": other}]}}}
    )
    assert world.run().report is None
    assert copy_in(world, other) is None and copy_in(world)["spec"]["copyOf"]["stale"] == "Failing"


def test_the_operator_marks_copies_at_once_when_the_cleaner_changes(world):
    cleaner = previews(world, schedule="0 0 29 2 *")
    reconcile = Reconciler(Runner(world.cluster), (), lambda *_: None)

    def after(**spec):
        world.patch(cleaner, {"spec": spec})
        reconcile(world.key)
        return copy_in(world)["spec"]["copyOf"].get("stale") if copy_in(world) else "gone"

    world.run()
    assert after() is None
    assert after(resourceDeleteConditions={"duration": "1d"}) == "Edited"
    assert after(suspend=True) == "Suspended"
    assert after(suspend=False, timeZone="Nowhere/Land") == "Invalid"
    assert after(timeZone=None) == "Edited"
    world.run()
    assert after() is None
    assert after(notifications=[]) == "gone"

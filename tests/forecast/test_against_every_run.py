"""The forecast skips runs and objects. Here every run is judged in full, on manifests, and must come to the same.

FORECAST_SEEDS=2000 tries more scenes.
"""

import os
from datetime import timedelta

import pytest

from cleaner.api.names import PREFIX
from cleaner.api.objects import ref_of
from cleaner.api.times import format_time
from cleaner.forecast.cleaners import Question, forecast
from cleaner.installed import Lister
from cleaner.kube.manifests import Manifests
from cleaner.scan import scan
from cleaner.validation import load_cleaner
from tests.forecast.scenes import DAYS, MadeUp, runs_of
from tests.support.build import NOW

SEEDS = range(int(os.environ.get("FORECAST_SEEDS", 40)))
START = NOW + timedelta(days=24, minutes=7)  # The clocks change in Berlin two days later.
UNTIL = START + timedelta(days=DAYS)


def uid_of(obj):
    return f"uid-{obj['metadata']['name']}"


class Model:
    """A cluster of dicts, with a garbage collector of its own."""

    def __init__(self, seed):
        self.scene = scene = MadeUp(seed, "s", START)
        self.objects, self.reports, self.went = {}, {}, {}
        self.racy = False  # Whether the forecast says that the order of two deletes decides something.
        for obj in scene.objects:
            obj = scene.with_owners(obj, uid_of)
            obj["metadata"] |= {"uid": uid_of(obj), "creationTimestamp": scene.time(-50, -30)}
            self.objects[uid_of(obj)] = obj
        born = {"creationTimestamp": format_time(START - timedelta(days=3)), "generation": 1}
        self.cleaners = {
            one["metadata"]["name"]: load_cleaner(one | {"metadata": one["metadata"] | born}) for one in scene.cleaners
        }

    def listed(self):
        lister = Lister(Manifests(self.objects.values()), self.scene.home)
        return [lister.listed(cleaner) for cleaner in self.cleaners.values()]

    def forecast(self, now, **more):
        question = Question(now, UNTIL, False, self.scene.home, **more)
        found = forecast(
            Manifests(self.objects.values()), self.listed(), lambda one: self.reports.get(one.name), question
        )
        assert not found.errors
        self.racy = bool(found.maybe)
        return {key: fate.at for key, fate in found.going.items()}

    def play(self, after, until):
        for time, name in runs_of(self.cleaners.values(), after, until):
            self.run(name, time)

    def run(self, name, time, dated=False):
        cleaner, source = self.cleaners[name], Manifests(self.objects.values())
        previous, home = self.reports.get(name), self.scene.home
        report = self.reports[name] = scan(
            cleaner, source, time, previous=previous, operator_namespace=home, dated=dated
        ).report
        if cleaner.spec.action == "Scan" or Lister(source, home).listed(cleaner).brakes.hold(time):
            return
        due = [self.objects[entry.resource.uid] for entry in report.entries if entry.code == "Due"]
        if cleaner.spec.action == "Transform":
            for obj in due:
                obj["metadata"]["labels"] = obj["metadata"]["labels"] | {"swept": "yes"}
            return
        policy = cleaner.spec.delete_options and cleaner.spec.delete_options.propagation_policy
        for obj in due:
            if obj["metadata"]["annotations"].get(f"{PREFIX}/propagation-policy", policy) == "Orphan":
                self.disown({uid_of(obj)})
        self.collect({uid_of(obj) for obj in due}, time)

    def collect(self, gone, time):
        while gone:
            self.went |= dict.fromkeys(gone, time)
            self.objects = {uid: obj for uid, obj in self.objects.items() if uid not in gone}
            homeless = {uid for uid, obj in self.objects.items() if f"uid-{ref_of(obj).namespace}" in gone}
            gone = homeless | self.disown(gone)

    def disown(self, owners):
        """Returns those that lose their last owner."""
        bereft = set()
        for uid, obj in self.objects.items():
            if references := obj["metadata"].pop("ownerReferences", None):
                left = [reference for reference in references if reference["uid"] not in owners]
                obj["metadata"] |= {"ownerReferences": left} if left else {}
                bereft |= set() if left else {uid}
        return bereft


def test_every_object_goes_in_the_run_that_was_named():
    named = 0
    for seed in SEEDS:
        model = Model(seed)
        model.play(START - timedelta(hours=seed % 3 * 10), START)
        expected, model.went = model.forecast(START), {}
        if not model.racy:
            model.play(START, UNTIL)
            assert model.went == expected, f"seed {seed}"
            named += len(expected)
    assert named > 2 * len(SEEDS)


@pytest.mark.parametrize("source", ["entries", "dashboard"])
def test_the_dates_in_a_report_come_true(source):
    """A run does not play `unused` again, or what an orphaned object will match. The docs say so."""
    named = 0
    for seed in SEEDS:
        model = Model(seed)
        name, cleaner = next(iter(model.cleaners.items()))
        selectors = cleaner.spec.resource_policy_set.resource_selectors
        reselects = any(one.unused or "ownerReferences" in (one.where or "") for one in selectors)
        if cleaner.spec.action != "Delete" or cleaner.spec.suspend or reselects:
            continue
        model.cleaners, first = {name: cleaner}, cleaner.next_run(START)
        if model.listed()[0].brakes.hold(first):
            continue
        model.forecast(START)
        if model.racy:
            continue
        model.run(name, first, dated=True)
        report = model.reports[name]
        waiting = report.spec.resource_info = [one for one in report.entries if one.resource.uid not in model.went]
        said = {one.resource.uid: one.delete_after for one in waiting if one.delete_after and one.delete_after <= UNTIL}
        if source == "dashboard":
            said = model.forecast(first, reports_only=True)
        model.play(first, UNTIL)
        assert {uid: time for one in waiting if (time := model.went.get(uid := one.resource.uid))} == said, (
            f"seed {seed}"
        )
        named += len(said)
    assert named > len(SEEDS) / 3

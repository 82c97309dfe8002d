"""Takes the forecast of a made-up cluster, then makes the real runs on a moved clock, with Kubernetes' own controllers.

FORECAST_CLUSTERS=60 tries more scenes.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from cleaner.api.catalog import NAMESPACE
from cleaner.api.objects import meta_of
from cleaner.api.times import utc_now
from cleaner.forecast.cleaners import Question, forecast
from cleaner.forecast.lineup import Lineup
from cleaner.kube.source import objects
from cleaner.policy.key import CleanerKey
from cleaner.policy.trigger import Trigger
from cleaner.run.runner import Runner
from cleaner.sandbox.processes import wait_for
from tests.forecast.scenes import DAYS, MadeUp, runs_of
from tests.support.world import World

SEEDS = range(int(os.environ.get("FORECAST_CLUSTERS", 3)))
KINDS = ("ConfigMap", "PodTemplate", "PersistentVolumeClaim")


class Stage:
    def __init__(self, world, seed):
        self.world, self.start = world, utc_now() + timedelta(hours=10)
        self.scene, self.uids = MadeUp(seed, world.name, self.start), {}
        for obj in self.scene.objects:
            obj = self.scene.with_owners(obj, lambda owner: self.uids[owner["metadata"]["name"]])
            self.uids[obj["metadata"]["name"]] = world.cluster.create(world.kind_of(obj), obj)["metadata"]["uid"]
        names = {world.create(cleaner)["metadata"]["name"] for cleaner in self.scene.cleaners}
        self.cleaners = [one.cleaner for one in self.lineup().cleaners.values() if one.name in names]
        self.went = {}

    def lineup(self):
        return Lineup.of_cluster(self.world.cluster, self.scene.home)

    def forecast(self, until):
        lineup, question = self.lineup(), Question(self.start, until, False, self.scene.home)
        found = forecast(
            self.world.cluster, [lineup.cleaners[one.name] for one in self.cleaners], lineup.report, question
        )
        assert not (found.errors or found.from_reports)
        dates = {key: fate.at for key, fate in found.going.items() if key in self.uids.values()}
        return None if found.maybe else dates  # With these, the order of two deletes decides.

    def play(self, after, until):
        for time, name in runs_of(self.cleaners, after, until):
            runner = Runner(self.world.cluster, self.scene.home, clock=lambda time=time: time)
            outcome = runner.run(CleanerKey.named(name), Trigger(time))
            assert outcome.error is None
            if outcome.report.spec.summary.deleted:
                left = wait_for(self.settled, "the garbage collector")
                self.went = dict.fromkeys(set(self.uids.values()) - left, time) | self.went

    def settled(self):
        """The UIDs that are left, once the controllers have nothing more to do."""
        cluster = self.world.cluster
        homes = [
            meta_of(obj)
            for name in (self.scene.home, *self.scene.namespaces)
            if (obj := cluster.get(NAMESPACE, None, name))
        ]
        lists = (objects(cluster, cluster.kind("", kind), name) for kind in KINDS for name in self.scene.namespaces)
        metas = [*homes, *(meta_of(obj) for listed in lists for obj in listed)]
        left = {meta.ref.uid for meta in metas}
        busy = any(meta.terminating or any(owner.uid not in left for owner in meta.owners) for meta in metas)
        return None if busy else left


def test_every_object_goes_in_the_run_that_was_named_and_nothing_else_goes(workload_plane, tmp_path):
    def check(seed):
        with World(workload_plane, tmp_path) as world:
            stage = Stage(world, seed)
            until = stage.start + timedelta(days=DAYS)
            stage.play(stage.start - timedelta(hours=9), stage.start)
            expected, before = stage.forecast(until), set(stage.went)
            if expected is None:
                return 0
            stage.play(stage.start, until)
            stage.went = dict.fromkeys(set(stage.uids.values()) - stage.settled()) | stage.went
            assert {uid: time for uid, time in stage.went.items() if uid not in before} == expected, f"seed {seed}"
            return len(expected)

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(check, SEEDS)) > len(SEEDS)

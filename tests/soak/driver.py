"""Makes the soak's runs: several Cleaners at once, each through a proxy, while the checker reads the audit log."""

import asyncio
import json
import sys
import time
from collections import Counter, defaultdict
from contextlib import AsyncExitStack
from pathlib import Path
from random import Random

from tests.soak.checker.records import mismatches
from tests.soak.cluster import Api, AuditedPlane
from tests.soak.others import BRAKES, Others
from tests.soak.proxy import Lag, Proxy, Script
from tests.soak.scenes import scenes
from tests.soak.worker import Worker
from tests.support.build import cli

AT_ONCE = 10
KILL_EVERY = 50
# Seconds for which a run is held after a change: longer than the second, or the five, in which it may be missed.
HOLD, HOLD_FOR_USERS = 1.1, 5.5


def soak(seed, runs, say=print):
    """Gives the breaches, and the counts by topic."""
    with AuditedPlane() as plane:
        plane.install_crds()
        driver = Driver(plane, seed, runs, say)
        asyncio.run(driver.drive())
        driver.check_history()
    return driver.breaches, driver.counts


def unseen(counts, runs):
    """Says so if the checker did not judge every run and every write that the proxies passed on, or there were none."""
    judged, acts, sent = counts["judged"]["runs"], counts["acts"].total(), counts["proxy"]["acts"]
    if (judged, acts) != (runs, sent) or not acts:
        return f"The checker judged {judged} of {runs} runs, and {acts} of {sent} deletes and Transforms"
    return None


class Driver:
    def __init__(self, plane, seed, runs, say):
        self._plane, self._seed, self._runs, self._say = plane, seed, runs, say
        self.breaches, self.counts = [], defaultdict(Counter)
        self._started, self._began_at, self._lag = 0, time.monotonic(), Lag()

    async def drive(self):
        plane, pipe = self._plane, asyncio.subprocess.PIPE
        (backups := plane.folder / "backups").mkdir()
        command = [sys.executable, "-m", "tests.soak.checker", plane.audit]
        root = Path(__file__).parents[2]
        checker = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, cwd=root, limit=1 << 24)
        self._turns = asyncio.Semaphore(AT_ONCE)
        try:
            async with (
                plane.session(plane.token) as session,
                plane.session(plane.run_token) as self._upstream,
                asyncio.TaskGroup() as self._tasks,
            ):
                self._api = Api(plane.server, session)
                measuring = self._tasks.create_task(self._lag.measure())
                self._tasks.create_task(self._listen(checker))
                await asyncio.gather(*(self._tasks.create_task(self._play(scene)) for scene in scenes(backups)))
                measuring.cancel()
                await asyncio.sleep(1)  # For the garbage collector. If it is later, the checker only sees less.
                checker.stdin.close()
        finally:
            checker.stdin.close()
            await checker.communicate()
        self.counts["others"]["writes"] = self._api.writes

    async def _listen(self, checker):
        async for line in checker.stdout:
            if "counts" in (found := json.loads(line)):
                self.counts.update({topic: Counter(counts) for topic, counts in found["counts"].items()})
                self._acts = found["acts"]
                return
            self._report(found)
        raise RuntimeError("the checker ended early")

    def check_history(self):
        shown = cli("history", "-o", "json", "--kubeconfig", self._plane.kubeconfig)
        items = json.loads(shown.stdout)["items"]
        self.counts["records"].update("uncertain" if item.get("uncertain") else "certain" for item in items)
        for found in mismatches(self._acts, items):
            self._report(found)
            uid = found["object"][-37:-1]
            self._say("\n".join(f"    {json.dumps(item)[:900]}" for item in items if uid in str(item)))

    def _report(self, found):
        self.breaches.append(found)
        heading = f"BREACH {found['code']}: SEED={self._seed}, run {found['run']} of Cleaner {found['cleaner']}"
        self._say("\n    ".join([heading, f"{found['object']}: {found['text']}", *found["lines"]]))

    async def _play(self, scene):
        """All runs of one Cleaner."""
        others = Others(scene, self._api, self._plane.cluster, Random(f"{self._seed} others {scene.name}"))
        await others.set_up()
        async with AsyncExitStack() as stack:
            proxy = await stack.enter_async_context(Proxy(self._plane, self._upstream, self._lag, self.counts))
            kubeconfig = self._plane.write_kubeconfig(self._plane.folder / f"{scene.name}.yaml", server=proxy.address)
            worker = Worker(kubeconfig, scene.name, scene.home)
            stack.callback(worker.close)
            proxy.kill, now, scheduled, end = worker.kill, 0, None, "finished"
            for turn in range(self._runs):
                random = Random(f"{self._seed} run {turn} of {scene.name}")
                async with self._turns:
                    if self._started == self._runs:
                        return
                    number = self._started = self._started + 1
                    await others.between_runs()
                    now = max(now + scene.step, int(time.time()))
                    # The operator tries a scheduled time again, unless the next one has come.
                    resumed = end != "finished" and random.random() < 0.85
                    self.counts["runs"]["resumed after a kill"] += resumed and end == "killed"
                    scheduled = scheduled if resumed else now
                    tag = {"run": number, "cleaner": scene.name, "home": scene.home, "now": now, "trigger": scheduled}
                    proxy.script = self._script(tag, random, others)
                    end, error = await worker.run(now, scheduled)
                    await proxy.end(end)
                self._count(number, end, error)

    def _script(self, tag, random, others):
        script, began = Script(tag, random, fault_rate=random.choice([0, 0, 0, 0, 0.1, 0.25])), time.monotonic()
        if random.random() < 0.015:
            script.unlistable = random.choice(["pods", "configmaps", "replicasets", "persistentvolumeclaims"])
        if tag["run"] == 1:
            script.kill_at = 2  # Every run makes this many writes, so even the shortest soak has a kill.
        elif self.counts["runs"]["killed"] + 1 <= tag["run"] / KILL_EVERY and random.random() < 0.3:
            script.kill_at = random.randint(2, 6)
        chance, interferes = random.choice([0, 0.02, 0.05]), random.random() < 0.5

        def on_request():
            if random.random() < chance:
                self.counts["others"]["changes at any point of a run"] += 1
                self._tasks.create_task(others.change_something())

        async def on_report(report):
            due = [entry for entry in report["spec"].get("resourceInfo", ()) if entry.get("code") == "Due"]
            if not (due and interferes):
                return 0
            self.counts["others"]["changes aimed at a due object"] += 1
            resource, read_for = random.choice(due)["resource"], time.monotonic() - began
            if random.random() < 0.25:
                # This one lands between two deletes of a run that is slowed down.
                self._tasks.create_task(_after(random.uniform(0, 0.5), others.interfere, resource))
                return 0
            change = await others.interfere(resource)
            if change == "use":
                return min(max(HOLD_FOR_USERS, 3 * read_for + 0.5), 2 * HOLD_FOR_USERS)
            return HOLD if change in (*BRAKES, "remove_newest") else random.choice([0, 0.3, 0.3, HOLD])

        script.on_request, script.on_report = on_request, on_report
        return script

    def _count(self, number, end, error):
        self.counts["runs"][end] += 1
        if error:
            self.counts["errors of failed runs"][error.partition(":")[0][:60]] += 1
        if number % 500 == 0:
            self._say(f"{number} runs, {len(self.breaches)} breaches, {time.monotonic() - self._began_at:.0f} s")


async def _after(seconds, work, *arguments):
    await asyncio.sleep(seconds)
    await work(*arguments)

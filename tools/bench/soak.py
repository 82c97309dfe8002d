"""Runs an operator for ten minutes with 500 Cleaners that are all due each minute."""

import subprocess
import time
from collections.abc import Iterator
from datetime import timedelta

from cleaner.api.catalog import REPORT
from cleaner.api.times import format_time, parse_time, utc_now
from cleaner.kube.source import objects
from cleaner.sandbox.processes import Process
from tools.bench.rig import COMMAND, Rig, Row

CLEANERS = 500
MINUTES = 10
LEVEL = 1.1


def soak() -> Iterator[Row]:
    with Rig() as rig:
        rig.config_maps("bench", 10)
        operator = Process([COMMAND, "operator", "--kubeconfig", rig.kubeconfig], rig.folder / "operator.log")
        try:
            if utc_now().second > 35:
                time.sleep(61 - utc_now().second)  # All must exist before the first minute that counts.
            first = utc_now().replace(second=0) + timedelta(minutes=1)
            selector = {"namespace": "bench", "where": "data.state == 'stale'"}
            for number in range(CLEANERS):
                rig.define(f"c-{number}", selector, schedule="* * * * *", resourceDeleteConditions={"occurrences": 99})
            wrong, latest, memory = 0, 0.0, []
            for run in range(1, MINUTES + 1):
                due = first + timedelta(minutes=run - 1)
                time.sleep(max(0, due.timestamp() + 57 - time.time()))
                operator.check()
                reports = [report["spec"] for report in objects(rig.cluster, REPORT)]
                counts = [(spec["lastScheduleTime"], spec["resourceInfo"][0]["occurrences"]) for spec in reports]
                wrong += CLEANERS - counts.count((format_time(due), run))
                latest = max([latest, *((parse_time(spec["runTime"]) - due).total_seconds() for spec in reports)])
                memory.append(int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(operator.child.pid)])) / 1024)
        finally:
            operator.stop()
    result = (
        f"**{wrong}** of {CLEANERS * MINUTES:,} runs missed or counted twice; the last started {latest:.0f} s late; "
        f"{memory[1]:.0f} MiB in minute 2, {memory[-1]:.0f} MiB in minute {MINUTES}"
    )
    met = wrong == 0 and memory[-1] <= LEVEL * memory[1]
    yield Row(f"an operator with {CLEANERS} Cleaners due each minute", "", result, "none, memory level", met)

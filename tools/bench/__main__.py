"""Usage: python -m tools.bench [NAME ...]. Prints a Markdown table, and exits with 1 if a target is missed."""

import sys

from tools.bench.commands import clients, delete, forecast, scan, start, unused
from tools.bench.history import history
from tools.bench.memory import memory
from tools.bench.soak import soak
from tools.bench.stored import backups, dump

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (delete, clients, scan, forecast, unused, history, memory, dump, backups, start, soak)
}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"there is no benchmark {unknown.pop()}; choose from {', '.join(BENCHMARKS)}")
print("| Work | Beside | Result | Target | |\n|---|---|---|---|---|")
all_met = True
for name in sys.argv[1:] or BENCHMARKS:
    for row in BENCHMARKS[name]():
        print(row, flush=True)
        all_met &= row.met
sys.exit(not all_met)

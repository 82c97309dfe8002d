"""The checker's process. It follows the audit log in a folder until its input closes.

It prints each breach as a line of JSON, and last its counts and acts. Nothing in this package imports the product.
"""

import os
import select
import sys
from pathlib import Path

import orjson

from tests.soak.checker.judge import Judge


def follow(folder, stopped):
    """Gives the log's lines across rotations, and removes each rotated file once it is read."""
    live, rest = folder / "audit.log", b""
    while True:
        with min(folder.glob("audit-*.log"), default=live).open("rb") as file:
            while True:
                last_turn = stopped()
                own = os.fstat(file.fileno())
                rotated = [path for path in folder.glob("audit-*.log") if os.path.samestat(path.stat(), own)]
                while chunk := file.read(1 << 20):
                    *lines, rest = (rest + chunk).split(b"\n")
                    yield from lines
                if rotated:
                    rotated[0].unlink()
                    break
                if last_turn:
                    return


def say(value):
    print(orjson.dumps(value).decode(), flush=True)


if __name__ == "__main__":
    judge = Judge(say)
    for line in follow(Path(sys.argv[1]), lambda: bool(select.select([sys.stdin], [], [], 0.5)[0])):
        judge.add(orjson.loads(line))
    judge.finish()
    say({"counts": judge.counts, "acts": judge.acts})

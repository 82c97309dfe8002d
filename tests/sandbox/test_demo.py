"""Tests `cleaner demo` from start to finish."""

import os
import re
import subprocess
from pathlib import Path
from urllib.request import urlopen

from cleaner.sandbox.processes import Process
from tests.support.build import CLEANER_COMMAND


def test_the_demo_tells_its_story_stays_up_and_leaves_nothing(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    (users := tmp_path / "users-kubeconfig").write_text("untouched")
    env = os.environ | {"TMPDIR": str(scratch), "KUBECONFIG": str(users)}
    demo = Process([*CLEANER_COMMAND, "demo"], tmp_path / "log", env)
    try:
        demo.wait_to_say("cleaner scan --library", timeout=200)
        story = demo.log.read_text()
        assert re.findall(r"pr-41 +([A-Z]\w+)", story) == ["Pending", "Pending", "Deleted"]
        assert re.findall(r"pr-42 +([A-Z]\w+)", story) == ["Pending", "Kept", "Kept"]
        assert re.search(r"old-previews +Delete +Deployment +previews +pr-41 .* cleaner restore old-previews", story)
        warning = story.partition("This has arrived")[2]
        assert re.search(r"About to be deleted \(1\):\s+• Deployment staging/cart at ", warning)
        assert "staging/index" not in warning
        assert re.search(r"index +Pending .* search has not been reached .*HTTP 404", story)
        assert b"old-previews" in urlopen(re.search(r"Dashboard: (\S+)", story)[1]).read()
        assert Path(re.search(r"KUBECONFIG=(\S+)", story)[1]).is_relative_to(scratch)
    finally:
        status = demo.stop(grace=30)
    assert (status, users.read_text(), list(scratch.glob("cleaner-*"))) == (0, "untouched", [])
    assert str(scratch) not in subprocess.check_output(["ps", "-A", "-ww", "-o", "args"], text=True)

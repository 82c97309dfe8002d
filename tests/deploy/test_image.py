"""The Dockerfile, as far as it can be checked without a container engine. `make test-image` builds and runs it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support.installing import ROOT

DOCKERFILE = (ROOT / "Dockerfile").read_text()


def instruction(name):
    return re.findall(rf"^{name} (.*)$", DOCKERFILE, re.MULTILINE)


def test_the_image_runs_as_the_deployments_user_and_command():
    (deployment,) = (
        o for o in yaml.safe_load_all((ROOT / "deploy/operator.yaml").read_text()) if "Deploy" in o["kind"]
    )
    pod = deployment["spec"]["template"]["spec"]
    assert instruction("USER") == ["{runAsUser}:{runAsGroup}".format(**pod["securityContext"])]
    assert json.loads(*instruction("CMD")) == pod["containers"][0]["args"][:1]


def test_the_files_that_it_copies_make_a_package_whose_command_works(tmp_path):
    source, target = tmp_path / "source", tmp_path / "installed"
    sent = (ROOT / ".dockerignore").read_text().split()
    for *names, to in (line.split() for line in instruction("COPY") if not line.startswith("--from")):
        for name in names:
            assert f"!{name}" in sent
            (source / to).mkdir(parents=True, exist_ok=True)
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, source / to, dirs_exist_ok=True)
            else:
                shutil.copy(ROOT / name, source / to)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--no-build-isolation"]
    subprocess.run([*pip, "--target", target, source], check=True)

    def files(folder):
        return {p.relative_to(folder) for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts}

    assert files(target / "cleaner") == files(source / "cleaner")
    (entry,) = json.loads(*instruction("ENTRYPOINT"))
    env = os.environ | {"PYTHONPATH": str(target)}
    printed = subprocess.check_output([Path(target, "bin", entry), "crds"], cwd=tmp_path, env=env, text=True)
    assert "kind: CustomResourceDefinition" in printed

"""Runs the built image with a read-only root, on this machine's network."""

import json
import secrets
import shlex
import subprocess
from contextlib import ExitStack
from pathlib import Path

from cleaner.sandbox.processes import Process
from tools.image import IMAGE, buildah


def output(*command):
    return subprocess.check_output(command, text=True).strip()


class Docker(ExitStack):
    def __init__(self):
        super().__init__()
        self.config = json.loads(output("docker", "image", "inspect", IMAGE))[0]["Config"]

    def start(self, owner, command, *, user, env, mounts, log):
        """`mounts` gives this machine's folder for each of the container's. `owner` is the ExitStack that ends it."""
        name = f"cleaner-test-{secrets.token_hex(4)}"
        flags = ["--rm", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--network=host"]
        flags += [f"--name={name}", f"--user={user}", f"--entrypoint={command[0]}"]
        flags += [f"--env={key}={value}" for key, value in env.items()]
        flags += [f"--volume={folder}:{path}" for path, folder in mounts.items()]
        process = Process(["docker", "run", *flags, IMAGE, *command[1:]], log)
        owner.callback(process.stop)
        owner.callback(subprocess.run, ["docker", "rm", "--force", name], capture_output=True)
        return process


class Buildah(ExitStack):
    """`buildah run` has no read-only root, so this mounts the image read-only in a mount namespace and enters it."""

    def __init__(self):
        super().__init__()
        self.config = json.loads(output(*buildah(), "inspect", "--type=image", IMAGE))["OCIv1"]["config"]
        container = output(*buildah(), "from", "--pull-never", IMAGE)
        self.callback(output, *buildah(), "rm", container)
        self._root = Path(output(*buildah(), "mount", container))

    def start(self, owner, command, *, user, env, mounts, log):
        steps = [["mount", "--bind", "-o", "ro", self._root, self._root]]
        for path, source in (mounts | {path: Path(path) for path in ("/dev/null", "/dev/urandom")}).items():
            # /var/run is an absolute link, which from outside leads to this machine's /run.
            target = self._root / path.removeprefix("/var" if path.startswith("/var/run/") else "").lstrip("/")
            if source.is_dir():
                target.mkdir(parents=True, exist_ok=True)
            elif not target.exists():
                target.touch()
            steps.append(["mount", "--bind", source, target])
        steps.append(["mount", "-t", "proc", "proc", self._root / "proc"])
        variables = [*self.config["Env"], *(f"{key}={value}" for key, value in env.items())]
        enter = ["chroot", f"--userspec={user}", "--groups=", self._root, "/usr/bin/env", "-i", *variables]
        steps.append(["exec", *enter, *command])
        script = " && ".join(shlex.join(map(str, step)) for step in steps)
        process = Process(["unshare", "--mount", "--propagation=private", "sh", "-c", script], log)
        owner.callback(process.stop)
        return process

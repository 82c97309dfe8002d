"""Builds the Dockerfile for `make test-image`, with Docker if its engine answers and with buildah otherwise.

The base image is BASE_IMAGE, or else with Docker the Dockerfile's own. With buildah, or if that image cannot be pulled,
a stand-in is made from Debian's packages, so that no image registry is needed. DEBIAN_MIRROR and pip's settings say
where packages come from.
"""

import ast
import os
import re
import shutil
import ssl
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from cleaner.api.errors import CleanerError
from cleaner.sandbox.programs import cache_folder

ROOT = Path(__file__).parent.parent
IMAGE = "localhost/cleaner-operator:test"
# Debian 12 has the Python that the Dockerfile asks for.
SUITE = "bookworm"
LOCAL_BASE = f"localhost/cleaner-base:{SUITE}"


@cache
def has_docker() -> bool:
    return bool(shutil.which("docker")) and _succeeds("docker", "info")


def buildah() -> list[str]:
    """With a store of our own, whose driver also works inside another container."""
    store = cache_folder().absolute() / "images"
    return ["buildah", "--storage-driver=vfs", f"--root={store}/root", f"--runroot={store}/run"]


def build(base: str | None = None) -> str:
    """Gives the image's name."""
    if not has_docker() and not (shutil.which("buildah") and os.geteuid() == 0):
        raise CleanerError("building the image needs Docker, or buildah and root")
    pip = _pip_settings()
    arguments = [f"--build-arg=BASE={base or _base()}", f"--tag={IMAGE}"]
    arguments += [f"--build-arg=PIP_INDEX_URL={pip['index-url']}"] if "index-url" in pip else []
    if has_docker():
        _run("docker", "build", "--network=host", *arguments, ROOT)
        return IMAGE
    if authorities := pip.get("cert") or ssl.get_default_verify_paths().cafile:
        arguments += [f"--volume={authorities}:/run/authorities.pem:ro", "--build-arg=PIP_CERT=/run/authorities.pem"]
    _succeeds(*buildah(), "rmi", IMAGE)  # This driver keeps a whole copy of every build.
    _run(*buildah(), "build", "--isolation=chroot", *arguments, ROOT)
    return IMAGE


def _engine() -> list[str]:
    return ["docker"] if has_docker() else buildah()


def _base() -> str:
    (default,) = re.findall(r"^ARG BASE=(.+)$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    if has_docker() and _succeeds("docker", "pull", default):
        return str(default)
    print(f"The base is made from Debian's packages in place of {default}; BASE_IMAGE names another.", file=sys.stderr)
    if not _succeeds(*_engine(), "inspect", "--type=image", LOCAL_BASE):
        _make_base()
    return LOCAL_BASE


def _make_base() -> None:
    if not (shutil.which("debootstrap") and os.geteuid() == 0):
        raise CleanerError("making a base image needs debootstrap and root; or set BASE_IMAGE to one that has Python")
    mirror = [os.environ["DEBIAN_MIRROR"]] if os.environ.get("DEBIAN_MIRROR") else []
    with tempfile.TemporaryDirectory(prefix="cleaner-base-") as folder:
        root, archive = Path(folder, "root"), Path(folder, "root.tar")
        packages = "--include=python3,python3-venv,python3-pip,python-is-python3,ca-certificates"
        _run("debootstrap", "--variant=minbase", packages, SUITE, root, *mirror, quiet=True)
        _run("tar", "--create", f"--file={archive}", f"--directory={root}", "--exclude=./var/cache/apt/*", ".")
        path = "PATH=/usr/local/bin:/usr/bin:/bin"
        if has_docker():
            _run("docker", "import", f"--change=ENV {path}", archive, LOCAL_BASE)
            return
        container = subprocess.check_output([*buildah(), "from", "scratch"], text=True).strip()
        _run(*buildah(), "add", container, archive, "/")
        _run(*buildah(), "config", f"--env={path}", container)
        _run(*buildah(), "commit", "--rm", container, LOCAL_BASE)


def _pip_settings() -> dict[str, str]:
    """What `pip install` would use here, from its files and from the environment."""
    listed = subprocess.check_output([sys.executable, "-m", "pip", "config", "list"], text=True)
    settings = dict(line.split("=", 1) for line in listed.splitlines())
    return {
        key.removeprefix(section): ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")
        for key, value in settings.items()
        if key.startswith(section)
    }


def _succeeds(*command: str) -> bool:
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def _run(*command: str | Path, quiet: bool = False) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE if quiet else None, text=True, check=False)
    if done.returncode:
        raise CleanerError(f"{command[0]} ended with status {done.returncode}\n{(done.stdout or '')[-2000:]}".strip())


if __name__ == "__main__":
    try:
        build(os.environ.get("BASE_IMAGE"))
    except CleanerError as error:
        sys.exit(f"error: {error}")

"""Downloads programs such as etcd and kubectl from conda-forge, and caches them."""

import asyncio
import fcntl
import os
import shutil
import sys
from pathlib import Path

from cleaner.api.errors import CleanerError

NEWEST_KUBERNETES = "1.34"
KUBERNETES_VERSION = os.environ.get("CLEANER_KUBERNETES_VERSION") or NEWEST_KUBERNETES
CONTROL_PLANE = (f"kubernetes-server={KUBERNETES_VERSION}", f"kubernetes-client={KUBERNETES_VERSION}", "etcd")
PACKAGES = {
    "kube-apiserver": CONTROL_PLANE,
    "kube-controller-manager": CONTROL_PLANE,
    "kubectl": CONTROL_PLANE,
    "etcd": CONTROL_PLANE,
    "helm": ("kubernetes-helm",),
    "minio": ("minio-server",),
    "prometheus": ("prometheus",),
}


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cleaner"
    return Path(os.environ.get("CLEANER_CACHE_DIR") or default)


def program(name: str) -> Path:
    """CLEANER_BIN_DIR names a folder of one's own programs; those it lacks are downloaded."""
    if own := os.environ.get("CLEANER_BIN_DIR"):
        if not Path(own).is_dir():
            raise CleanerError(f"CLEANER_BIN_DIR is {own}, which is not a folder")
        if (Path(own) / name).exists():
            return (Path(own) / name).absolute()
    specs = PACKAGES[name]
    prefix = cache_folder().absolute() / specs[0].replace("=", "-")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / f"{prefix.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / ".complete").exists():
            print(f"Getting {', '.join(specs)} from conda-forge, once ...", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(_install(specs, prefix))
            except Exception as error:
                raise CleanerError(
                    f"cannot get {name}: {error}; or set CLEANER_BIN_DIR to a folder that has it"
                ) from error
            (prefix / ".complete").touch()
    return prefix / "bin" / name


async def _install(specs: tuple[str, ...], prefix: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    gateway = Gateway(cache_dir=prefix.parent / "repodata")
    records = await solve(["conda-forge"], specs, gateway=gateway, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=False)

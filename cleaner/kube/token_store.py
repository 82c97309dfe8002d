"""Writes an auth-provider's renewed tokens into the kubeconfig that holds them. Nothing else writes a kubeconfig."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import yaml

from cleaner.api.errors import CleanerError

LOCK_PATIENCE = 5.0
_TEXT = "tag:yaml.org,2002:str"


class TokenStore:
    """It edits YAML nodes, so that every other value stays as it was written. Comments go, as with kubectl."""

    def __init__(self, path: Path, file: BinaryIO, user: str) -> None:
        self._path, self._file, self._user = path, file, user

    def read(self) -> dict[str, str]:
        return {
            key.value: value.value for key, value in self._nodes()[1].value if value.tag != "tag:yaml.org,2002:null"
        }

    def write(self, tokens: dict[str, str]) -> None:
        with _kubectl_lock(self._path):
            root, settings = self._nodes()
            settings.value = [pair for pair in settings.value if pair[0].value not in tokens]
            style = '"' if root.flow_style else None  # A kubeconfig in JSON stays JSON.
            for pair in tokens.items():
                settings.value.append(tuple(yaml.ScalarNode(_TEXT, text, style=style) for text in pair))
            data = yaml.serialize(root, encoding="utf-8", allow_unicode=True, width=1 << 30)
            # In place, as kubectl does, which keeps the file's owner, mode, links and mounts.
            self._file.seek(0)
            self._file.write(data)
            self._file.truncate()
            os.fsync(self._file.fileno())

    def _nodes(self) -> tuple[yaml.MappingNode, yaml.MappingNode]:
        """The whole file, and the user's `auth-provider.config` in it."""
        root = yaml.compose(self._path.read_bytes(), yaml.SafeLoader)
        users = _below(root, "users")
        for user in users.value if users else ():
            name, settings = _below(user, "name"), _below(user, "user", "auth-provider", "config")
            if name and name.value == self._user and isinstance(settings, yaml.MappingNode):
                assert isinstance(root, yaml.MappingNode)
                return root, settings
        raise CleanerError(f"{self._path} has no auth-provider.config for the user {self._user}; log in again")


@contextmanager
def token_store(path: Path, user: str) -> Iterator[TokenStore]:
    """Opens and locks the kubeconfig.

    It fails early if the file is not writable, so that a refresh token is not used up when its successor cannot be
    stored. Other cleaner processes wait for the lock.
    """
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("r+b"))
            fcntl.flock(file, fcntl.LOCK_EX)
            with _kubectl_lock(path):
                pass
        except OSError as error:
            raise CleanerError(
                f"the id-token has expired, and new tokens could not be stored in {path} ({error.strerror}); "
                "make the file and its folder writable, or log in again"
            ) from None
        yield TokenStore(path, file, user)


@contextmanager
def _kubectl_lock(path: Path) -> Iterator[None]:
    """Holds kubectl's lock file. A killed process would leave it behind, so it is held only briefly."""
    lock, deadline = path.with_name(f"{path.name}.lock"), time.monotonic() + LOCK_PATIENCE
    while True:
        try:
            lock.touch(0, exist_ok=False)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise CleanerError(
                    f"cannot store new tokens while {lock} exists; remove it if no kubectl runs"
                ) from None
            time.sleep(0.05)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


def _below(node: yaml.Node | None, *keys: str) -> yaml.Node | None:
    for wanted in keys:
        pairs = node.value if isinstance(node, yaml.MappingNode) else ()
        node = next((value for key, value in pairs if key.value == wanted), None)
    return node

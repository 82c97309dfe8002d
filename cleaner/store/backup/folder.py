"""Stores backup files in a folder. They are readable only by their owner, and synced before anything is deleted."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cleaner.api.errors import CleanerError


class Folder:
    def __init__(self, path: str) -> None:
        self._root = Path(path)
        self._unflushed: set[Path] = set()

    def __str__(self) -> str:
        return str(self._root)

    def check(self) -> None:
        # The folder is never created, so that a volume that failed to mount is not mistaken for an empty one.
        with self._explained():
            if not self._root.is_dir():
                raise CleanerError(f"the folder {self} does not exist")

    def put(self, key: str, data: bytes) -> None:
        path = self._root / key
        with self._explained():
            self._make(path.parent)
            descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
            try:
                with os.fdopen(descriptor, "wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(descriptor)
                Path(name).replace(path)
            except OSError:
                Path(name).unlink(missing_ok=True)
                raise
        self._unflushed.add(path.parent)

    def flush(self) -> None:
        with self._explained():
            while self._unflushed:
                descriptor = os.open(self._unflushed.pop(), os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

    def get(self, key: str) -> bytes | None:
        with self._explained(), suppress(FileNotFoundError):
            return (self._root / key).read_bytes()
        return None

    def names(self, prefix: str) -> list[str]:
        with self._explained(), suppress(FileNotFoundError):
            return [path.name for path in (self._root / prefix).iterdir()]
        return []

    def remove(self, keys: Iterable[str]) -> None:
        with self._explained():
            for key in keys:
                (self._root / key).unlink(missing_ok=True)
                with suppress(OSError):  # Up to the first folder that is not empty.
                    for parent in Path(key).parents[:-1]:
                        (self._root / parent).rmdir()

    def remove_all(self, prefix: str) -> None:
        with self._explained(), suppress(FileNotFoundError, NotADirectoryError):
            shutil.rmtree(self._root / prefix)

    def _make(self, folder: Path) -> None:
        if folder != self._root and not folder.is_dir():
            self._make(folder.parent)
            folder.mkdir(0o700, exist_ok=True)
            self._unflushed.add(folder.parent)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CleanerError(f"the folder {self}: {error.strerror or error}") from None
        except ValueError as error:
            raise CleanerError(f"the folder {str(self)!r}: {error}") from None

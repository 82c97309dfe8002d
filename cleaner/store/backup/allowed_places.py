"""The folders and buckets that a Cleaner may back up to, as `--allow-backup-place` lists them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import unquote

from cleaner.api.errors import CleanerError
from cleaner.store.backup.places import Place, place_at

S3 = "s3://"


class PlaceNotAllowed(CleanerError):
    pass


@dataclass(frozen=True)
class AllowedPlaces:
    """With no prefixes, every place is allowed."""

    prefixes: tuple[str, ...] = ()

    @classmethod
    def parse(cls, texts: Iterable[str]) -> Self:
        """Raises ValueError."""
        prefixes = tuple(texts)
        for text in prefixes:
            if not text.startswith(("/", S3)) or "*" in text or _segments(text) is None:
                forms = "write an absolute folder or s3://bucket/prefix, without .. or *"
                raise ValueError(f"{text!r} is not a place for backups; {forms}")
        return cls(prefixes)

    def lists(self, address: str) -> bool:
        """Whether the address is one of the prefixes or below one, once symbolic links are followed."""
        path, prefixes = _segments(address), filter(None, map(_segments, self.prefixes))
        return path is not None and any(path[: len(prefix)] == prefix for prefix in prefixes)

    def check(self, address: str) -> None:
        if self.prefixes and not self.lists(address):
            raise PlaceNotAllowed(
                f"{address} is outside the operator's --allow-backup-place; use a place in {', '.join(self.prefixes)}, "
                "with no .. and no symbolic link that leads out of it"
            )

    def open(self, address: str) -> Place:
        """Raises PlaceNotAllowed. Makes no request yet."""
        self.check(address)
        place = place_at(address)
        return _CheckedFolder(place, address, self) if self.prefixes and not address.startswith(S3) else place


def _segments(address: str) -> tuple[str, ...] | None:
    """None if the address has a segment that could lead upwards."""
    if address.startswith(S3):
        # A server or a proxy before it may decode and normalise the path.
        segments = address.removeprefix(S3).rstrip("/").split("/")
        odd = (text in ("", ".", "..") or "/" in text or "\\" in text for text in map(unquote, segments))
        return None if any(odd) else (S3, *segments)
    if "://" in address or "\0" in address or ".." in Path(address).parts:
        return None
    return Path(os.path.realpath(address)).parts


class _CheckedFolder:
    """Checks each path as it is used, since any folder inside an allowed one could be a link that leads out."""

    def __init__(self, folder: Place, address: str, allowed: AllowedPlaces) -> None:
        self._folder, self._root, self._allowed = folder, Path(address), allowed

    def __str__(self) -> str:
        return str(self._folder)

    def check(self) -> None:
        self._folder.check()

    def put(self, key: str, data: bytes) -> None:
        self._folder.put(self._checked(key), data)

    def flush(self) -> None:
        self._folder.flush()

    def get(self, key: str) -> bytes | None:
        return self._folder.get(self._checked(key))

    def names(self, prefix: str) -> list[str]:
        return self._folder.names(self._checked(prefix))

    def remove(self, keys: Iterable[str]) -> None:
        self._folder.remove(map(self._checked, keys))

    def remove_all(self, prefix: str) -> None:
        self._folder.remove_all(self._checked(prefix))

    def _checked(self, key: str) -> str:
        self._allowed.check(str(self._root / key))
        return key

"""The interface to the folder or bucket that storeResourcePath names. Files have keys such as `a/b/c.yaml`."""

from collections.abc import Iterable
from typing import Protocol

from cleaner.api.errors import BadInput


class Place(Protocol):
    """Every method raises a CleanerError when it fails. `str` gives the address."""

    def check(self) -> None:
        """Checks that the folder or bucket exists."""

    def put(self, key: str, data: bytes) -> None:
        """Writes all of it or nothing."""

    def flush(self) -> None:
        """Afterwards, all that was put survives a loss of power."""

    def get(self, key: str) -> bytes | None: ...

    def names(self, prefix: str) -> list[str]:
        """The files and folders directly under `prefix`."""

    def remove(self, keys: Iterable[str]) -> None: ...

    def remove_all(self, prefix: str) -> None: ...


def place_at(address: str) -> Place:
    """Makes no request yet."""
    if address.startswith("s3://"):
        from cleaner.store.backup.bucket import Bucket

        return Bucket(address)
    if "://" in address or not address.strip():
        raise BadInput(f"{address!r} is neither a folder nor s3://bucket/prefix")
    from cleaner.store.backup.folder import Folder

    return Folder(address)

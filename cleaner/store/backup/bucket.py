"""Stores backup files in an S3 bucket. The endpoint, region and credentials come from the standard AWS_* variables."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property

from obstore.exceptions import BaseError
from obstore.store import S3Store

from cleaner.api.errors import CleanerError
from cleaner.api.text import plain

RETRIES = 4
ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")


class Bucket:
    def __init__(self, address: str) -> None:
        self._address = address

    def __str__(self) -> str:
        return self._address

    def check(self) -> None:
        """A missing bucket fails the first request. Asking here would need the right to list it."""

    def put(self, key: str, data: bytes) -> None:
        with self._explained():
            self._store.put(key, data, use_multipart=False)

    def flush(self) -> None:
        """S3 answers a put once it is durable."""

    def get(self, key: str) -> bytes | None:
        with self._explained(), suppress(FileNotFoundError):
            return bytes(self._store.get(key).bytes())
        return None

    def names(self, prefix: str) -> list[str]:
        with self._explained():
            found = self._store.list_with_delimiter(prefix)
        paths = (*found["common_prefixes"], *(item["path"] for item in found["objects"]))
        return [path.rpartition("/")[2] for path in paths]

    def remove(self, keys: Iterable[str]) -> None:
        with self._explained():
            if listed := list(keys):
                self._store.delete(listed)

    def remove_all(self, prefix: str) -> None:
        with self._explained():
            self.remove(item["path"] for page in self._store.list(prefix) for item in page)

    @cached_property
    def _store(self) -> S3Store:
        bucket, _, prefix = self._address.removeprefix("s3://").partition("/")
        endpoint = next(filter(None, map(os.environ.get, ENDPOINTS)), None)
        # The library takes any text here, and panics on the first request.
        if not re.fullmatch(r"[\w.-]+", bucket, re.ASCII):
            raise CleanerError(f"{self}: {bucket!r} is not the name of a bucket")
        if endpoint and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./-]*)?", endpoint, re.ASCII):
            raise CleanerError(f"{self}: AWS_ENDPOINT_URL must be an address such as https://s3.example.com")
        checksums = os.environ.get("AWS_REQUEST_CHECKSUM_CALCULATION", "").lower() != "when_required"
        return S3Store(
            bucket,
            prefix=prefix.strip("/") or None,
            # A bucket with Object Lock refuses an upload that has no checksum.
            config={"checksum_algorithm": "SHA256"} if checksums else {},
            client_options={"allow_http": bool(endpoint and endpoint.startswith("http://"))},
            retry_config={"max_retries": RETRIES, "retry_timeout": timedelta(seconds=30)},
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            # The server's whole answer can quote the signed request, session token and all.
            said = re.search(r"<Message>(.*?)</Message>", str(error))
            words = said[1] if said else str(error).partition("\n")[0].partition("<")[0]
            raise CleanerError(f"{self}: {plain(words, 400)}") from None

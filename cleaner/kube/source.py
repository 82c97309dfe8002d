"""The interface for reading objects. A cluster and a set of manifests both implement it."""

import base64
from collections.abc import Iterator
from typing import Protocol

from cleaner.api.catalog import SECRET, Catalog
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Kind, Obj
from cleaner.api.selectors import Requirement
from cleaner.kube.schema import Schema

Selector = tuple[Requirement, ...]


class NoSecret(CleanerError):
    """The API server says that there is none. Any other failure to read one is another error."""


class Source(Protocol):
    """A failed read raises a CleanerError, and is never reported as "no objects"."""

    @property
    def live(self) -> bool:
        """Whether this is a cluster."""

    def as_account(self, namespace: str, name: str, *, confined: bool = False) -> "Source":
        """The same, seen with a ServiceAccount's rights. With `confined`, only in that account's namespace."""

    def catalog(self) -> Catalog:
        """Every kind, as of now."""

    def kind(self, group: str, kind: str, version: str | None = None) -> Kind:
        """One kind. It may come from a catalog that is some seconds old."""

    def pages(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        labels: Selector = (),
        fields: Selector = (),
        metadata_only: bool = False,
    ) -> Iterator[list[Obj]]:
        """The objects, a page at a time, each with its apiVersion and kind. See `paging.starting_over`."""

    def get(self, kind: Kind, namespace: str | None, name: str) -> Obj | None:
        """The object, or None if it does not exist."""

    def schema(self, kind: Kind) -> Schema | None:
        """The kind's OpenAPI schema, if one is published."""

    def log(self, namespace: str, pod: str, container: str, *, tail_lines: int, previous: bool) -> str:
        """The end of a container's log."""


def objects(source: Source, kind: Kind, namespace: str | None = None, *, metadata_only: bool = False) -> Iterator[Obj]:
    for page in source.pages(kind, namespace, metadata_only=metadata_only):
        yield from page


def secret_values(source: Source, namespace: str, name: str) -> dict[str, str]:
    secret = source.get(SECRET, namespace, name)
    if secret is None:
        raise NoSecret(f"the Secret {namespace}/{name} does not exist; create it")
    try:
        values = {key: base64.b64decode(value).decode() for key, value in (secret.get("data") or {}).items()}
    except ValueError:
        raise CleanerError(f"the Secret {namespace}/{name} has a value that is not text") from None
    return values | (secret.get("stringData") or {})

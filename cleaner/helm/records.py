"""Reads Helm's records. Helm keeps one Secret for each revision of a release, with the release as gzipped JSON.

Anyone who can write a Secret can write a record, so nothing in one is trusted to be small or well formed.
"""

import gzip
import re
import zlib
from base64 import b64decode
from collections.abc import Iterator
from io import BytesIO
from typing import Any, NamedTuple, Protocol

import orjson

from cleaner.api.catalog import RELEASE, SECRET
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Kind, Obj, Ref
from cleaner.api.selectors import Requirement, name_is

MAX_RECORD_BYTES = 32 * 2**20  # Decompressed. The API server stores at most 1 MiB.
MAX_JSON_VALUES = 1_000_000  # Two bytes of JSON can become an object of sixty.
_NAME = re.compile(r"sh\.helm\.release\.v1\.(.+)\.v([1-9][0-9]{0,17})")
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_GZIP = b"\x1f\x8b\x08"
_OWNED_BY_HELM = Requirement("owner", "in", ("helm",))
Selector = tuple[Requirement, ...]


class Lister(Protocol):
    """The part of a Source that records are read with. It needs only the right to list Secrets."""

    def pages(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        labels: Selector = (),
        fields: Selector = (),
        metadata_only: bool = False,
    ) -> Iterator[list[Obj]]: ...


class Undecodable(CleanerError):
    """Its message never quotes the record, and completes the sentence "its record ..."."""


class Blank(Undecodable):
    """There is nothing that looks like a release, as in a dump whose Secrets were blanked."""


class Revision(NamedTuple):
    release: str
    number: int


def revision_named(ref: Ref) -> Revision | None:
    """What the object is a record of, if it is a Secret with a record's name."""
    found = _NAME.fullmatch(ref.name) if ref.group_kind == SECRET.group_kind else None
    return Revision(found[1], int(found[2])) if found else None


def release_of(record: Ref) -> Ref | None:
    """Names the release, if the object is a Secret with a record's name."""
    if not (found := revision_named(record)):
        return None
    namespace = record.namespace or "default"
    return Ref(api_version=RELEASE.api_version, kind=RELEASE.kind, namespace=namespace, name=found.release)


def is_record(obj: Obj) -> bool:
    """Whether the Secret has the name and the labels by which Helm finds a record."""
    named, labels = _NAME.fullmatch(obj["metadata"]["name"]), obj["metadata"].get("labels") or {}
    return bool(named and ("helm", *named.groups()) == tuple(map(labels.get, ("owner", "name", "version"))))


def record_labels(name: str | None) -> Selector:
    return (_OWNED_BY_HELM, Requirement("name", "in", (name,))) if name else (_OWNED_BY_HELM,)


def histories(source: Lister, namespace: str | None, name: str | None = None) -> dict[tuple[str, str], list[Obj]]:
    """Returns the metadata of each release's records, oldest first, by the release's namespace and name."""
    found: dict[tuple[str, str], dict[int, Obj]] = {}
    if name is not None and not _LABEL_VALUE.fullmatch(name):
        return {}  # No release can have that name.
    for page in source.pages(SECRET, namespace, labels=record_labels(name), metadata_only=True):
        for metadata in (secret["metadata"] for secret in page):
            named = _NAME.fullmatch(metadata["name"])
            if named and named.groups() == (metadata["labels"].get("name"), metadata["labels"].get("version")):
                record = {key: value for key, value in metadata.items() if key != "managedFields"}
                revisions = found.setdefault((metadata.get("namespace") or "default", named[1]), {})
                revisions[int(named[2])] = {"apiVersion": "v1", "kind": SECRET.kind, "metadata": record}
    return {key: [revisions[number] for number in sorted(revisions)] for key, revisions in sorted(found.items())}


def history(source: Lister, namespace: str | None, name: str) -> list[Obj]:
    """The metadata of one release's records, oldest first."""
    return next(iter(histories(source, namespace or "default", name).values()), [])


def whole(source: Lister, record: Obj) -> Obj | None:
    """Reads one record with its data."""
    namespace, name = record["metadata"].get("namespace") or "default", record["metadata"]["name"]
    found = [secret for page in source.pages(SECRET, namespace, fields=(name_is(name),)) for secret in page]
    return found[0] if found else None


def decode(record: Obj) -> Obj:
    """Returns the release in a Secret, or in a ConfigMap, which Helm can be told to use instead."""
    text = _decompressed(record)
    if len(text) > MAX_RECORD_BYTES or sum(map(text.count, (b",", b"[", b"{"))) > MAX_JSON_VALUES:
        raise Undecodable("is too large to be read")
    try:
        release = orjson.loads(text)
    except orjson.JSONDecodeError:
        release = None
    if not isinstance(release, dict):
        raise Undecodable("is damaged, or nested too deeply")
    return release


def field(value: object, *path: str) -> Any:
    """None if a step is missing or is not a map."""
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _decompressed(record: Obj) -> bytes:
    """Helm encodes in base64, and a Secret adds its own. Reading stops just past the limit."""
    stored = field(record, "data", "release")
    try:
        in_secret = record.get("kind") == SECRET.kind
        packed = b64decode(field(record, "stringData", "release") or (b64decode(stored) if in_secret else stored))
        if packed.startswith(b"{"):  # Helm still reads the records from before it compressed them.
            return packed
        if packed.startswith(_GZIP):
            with gzip.open(BytesIO(packed)) as file:
                return file.read(MAX_RECORD_BYTES + 1)
    except (ValueError, TypeError, OSError, EOFError, zlib.error):
        pass
    raise Blank("is empty or damaged")

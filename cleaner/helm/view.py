"""Shows each release as an object of the kind Release, which no API server has. Every Source serves it from here."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from uuid import NAMESPACE_URL, uuid5

from cleaner.api.catalog import RELEASE, SECRET
from cleaner.api.errors import BadInput
from cleaner.api.names import LAST_APPLIED, LAST_DEPLOYED
from cleaner.api.objects import Obj
from cleaner.api.selectors import Requirement, fields_match, labels_match, name_is
from cleaner.api.text import plain
from cleaner.api.times import format_time, server_time
from cleaner.helm.records import (
    Lister,
    Selector,
    Undecodable,
    decode,
    field,
    histories,
    is_record,
    record_labels,
    whole,
)

READ_BY_NAME = 5  # Up to this many records are read one by one, and more with one list.
SELECTABLE_FIELDS = ("metadata.name", "metadata.namespace")
# A longer annotation of a record is not shown on its Release, since it may be a tool's copy of the whole Secret.
_LONGEST_ANNOTATION = 100
_SHOWN = ("namespace", "resourceVersion", "deletionTimestamp", "labels")
_NOT_SUPERSEDED = Requirement("status", "notin", ("superseded",))
_TEXT = {"type": "string"}
_MAP = {"type": "object", "additionalProperties": _TEXT}


def _object(*texts: str, **others: Obj) -> Obj:
    return {"type": "object", "properties": dict.fromkeys(texts, _TEXT) | others}


SCHEMA = _object(
    "apiVersion",
    "kind",
    metadata=_object(
        *("name", "namespace", "uid", "resourceVersion", "creationTimestamp", "deletionTimestamp"),
        labels=_MAP,
        annotations=_MAP,
    ),
    status=_object("phase", "chart", "firstDeployed", "lastDeployed", revision={"type": "integer"}),
)


def release_pages(source: Lister, namespace: str | None, labels: Selector, fields: Selector) -> Iterator[list[Obj]]:
    """A release has the labels of its latest record, so only the records that are asked for are decoded."""
    if other := next((term.key for term in fields if term.key not in SELECTABLE_FIELDS), None):
        raise BadInput(f"a Release cannot be selected by the field {other}; test it in where")
    name = next((term.values[0] for term in fields if (term.key, term.operator) == ("metadata.name", "in")), None)
    wanted = {
        _place(records[-1]): records[-1]
        for (home, release), records in histories(source, namespace, name).items()
        if fields_match(fields, {"metadata": {"namespace": home, "name": release}}) and _has(labels, records[-1])
    }
    if len(wanted) > READ_BY_NAME:
        for page in source.pages(SECRET, namespace, labels=(*record_labels(name), _NOT_SUPERSEDED, *labels)):
            yield [_release_of(record) for record in page if _is_same(wanted.pop(_place(record), None), record)]
    found = (whole(source, record) for record in wanted.values())
    yield [
        _release_of(record)
        for record, listed in zip(found, wanted.values(), strict=True)
        if record and _is_same(listed, record) and _has(labels, record)
    ]


def get_release(source: Lister, namespace: str | None, name: str) -> Obj | None:
    pages = release_pages(source, namespace or "default", (), (name_is(name),))
    return next((obj for page in pages for obj in page), None)


def as_release(secret: Obj) -> Obj | None:
    """The Release whose latest record this would be."""
    return _release_of(secret) if is_record(secret) else None


def identity_of(record: Obj, release: Obj) -> str:
    """The UID of a Release. Upgrades and rollbacks hand `first_deployed` on, and a new install sets it anew."""
    labels = field(record, "metadata", "labels") or {}
    if (release.get("name"), field(release, "info", "status")) != (labels.get("name"), labels.get("status")):
        raise Undecodable("does not agree with its labels")
    _time(release, "last_deployed")
    return _uid(_place(record)[0], labels.get("name", ""), _time(release, "first_deployed").isoformat())


def _release_of(record: Obj) -> Obj:
    """A record that cannot be decoded gives only what its labels say. The cascade guard then says what is wrong."""
    given, namespace = record["metadata"], _place(record)[0]
    name, labels = given["labels"]["name"], given["labels"]
    metadata = {"name": name, **{key: given[key] for key in _SHOWN if given.get(key)}, "namespace": namespace}
    metadata |= {
        "uid": _uid(namespace, name, str(given.get("uid"))),
        "annotations": _short(given.get("annotations") or {}),
    }
    status = {"phase": labels.get("status"), "revision": int(labels["version"])}
    with suppress(Undecodable):
        release = decode(record)
        metadata["uid"] = identity_of(record, release)
        first, last = (format_time(_time(release, key)) for key in ("first_deployed", "last_deployed"))
        metadata["creationTimestamp"], metadata["annotations"][LAST_DEPLOYED] = first, last
        chart = (field(release, "chart", "metadata", key) for key in ("name", "version"))
        status["chart"] = plain("-".join(part for part in chart if isinstance(part, str)), 200)
        status |= {"firstDeployed": first, "lastDeployed": last}
    return {"apiVersion": RELEASE.api_version, "kind": RELEASE.kind, "metadata": metadata, "status": status}


def _place(record: Obj) -> tuple[str, str]:
    return record["metadata"].get("namespace") or "default", record["metadata"]["name"]


def _has(labels: Selector, record: Obj) -> bool:
    return labels_match(labels, record["metadata"].get("labels") or {})


def _is_same(listed: Obj | None, record: Obj) -> bool:
    """Whether it is still the record of that release and revision."""
    keys = ("name", "version")
    return bool(listed) and all(
        field(listed, "metadata", "labels", key) == field(record, "metadata", "labels", key) for key in keys
    )


def _short(annotations: Mapping[str, str]) -> dict[str, str]:
    pairs = annotations.items()
    return {key: value for key, value in pairs if key != LAST_APPLIED and len(value) <= _LONGEST_ANNOTATION}


def _time(release: Obj, key: str) -> datetime:
    if (time := server_time(field(release, "info", key))) is None or not 1970 <= time.year <= 9000:
        raise Undecodable("does not say when it was deployed")
    return time.astimezone(UTC)


def _uid(*identity: str) -> str:
    return str(uuid5(NAMESPACE_URL, "/".join((RELEASE.group, *identity))))

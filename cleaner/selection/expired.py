"""The rule `expired`, which matches objects whose TTL annotation or label, ours or another tool's, has run out."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from cleaner.api.catalog import RELEASE, SECRET
from cleaner.api.names import PREFIX
from cleaner.api.objects import Kind, Obj
from cleaner.api.resource_selector import ResourceSelector
from cleaner.api.text import plain
from cleaner.api.times import creation_time, format_time, parse_duration, parse_time
from cleaner.helm.records import is_record
from cleaner.policy.copies import may_be_copy
from cleaner.selection.rule import NO, Reading, Verdict

NEVER = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class TtlMarker:
    key: str
    read: Callable[[str], datetime | timedelta]  # Raises ValueError.
    form: str  # What to write in place of an unreadable value.
    label: bool = False
    restarted_by: str | None = None  # An annotation with a time to count from, in place of the creation.

    def __str__(self) -> str:
        return f"{'label' if self.label else 'annotation'} {self.key}"


def _duration(text: str) -> timedelta:
    # Letter case does not matter, except that 6M is refused because it may mean months.
    if "M" in text:
        raise ValueError(text)
    return parse_duration(text.lower())


def _one_unit(text: str) -> datetime | timedelta:
    if not re.fullmatch(r"[0-9]+[smhdwSHDW]", text):
        raise ValueError(text)
    return _duration(text) or NEVER


def _one_unit_or_forever(text: str) -> datetime | timedelta:
    return NEVER if text.lower() == "forever" else _one_unit(text)


def _time_or_minute(text: str) -> datetime:
    return parse_time(f"{text}:00Z" if re.fullmatch(r"[-0-9]{10}[Tt]\d\d:\d\d", text) else text)


def _label_form(text: str) -> datetime | timedelta:
    return _label_time(text) if "-" in text else _duration(text)


def _label_time(text: str) -> datetime:
    """A label value cannot contain a colon, so a time is written without them."""
    return parse_time(re.sub(r"T(\d\d)(\d\d)(\d\d)Z$", r"T\1:\2:\3Z", text.upper()))


_DURATION = "a duration such as 90m or 7d"
_ONE_UNIT = "digits and one of s, m, h, d, w, such as 7d"
_TIME = "a time such as 2027-01-31T20:15:00Z, or a date"
_LABEL_TIME = "a time such as 2027-01-31T201500Z, or a date"

TTL_MARKERS = (
    TtlMarker(f"{PREFIX}/ttl", _duration, _DURATION),
    TtlMarker(f"{PREFIX}/expires", parse_time, _TIME),
    TtlMarker("cleaner/ttl", _one_unit, _ONE_UNIT),
    TtlMarker("cleaner/expires", _time_or_minute, _TIME),
    TtlMarker("janitor/ttl", _one_unit_or_forever, _ONE_UNIT),
    TtlMarker("janitor/expires", _time_or_minute, _TIME),
    TtlMarker("cleanup.kyverno.io/ttl", _label_form, f"{_DURATION}, 2027-01-31T201500Z or a date", label=True),
    TtlMarker(
        "k8s-ttl-controller.twin.sh/ttl", _duration, _DURATION, restarted_by="k8s-ttl-controller.twin.sh/refreshed-at"
    ),
)


def _as_label(marker: TtlMarker) -> TtlMarker:
    timed = marker.form == _TIME
    return replace(
        marker, label=True, read=_label_time if timed else marker.read, form=_LABEL_TIME if timed else marker.form
    )


# Helm can put labels on a release, but no annotations.
_OF_RELEASES = (*TTL_MARKERS, *(_as_label(marker) for marker in TTL_MARKERS if not marker.label))


class _Unreadable(Exception):
    def __init__(self, what: str, value: str, form: str) -> None:
        super().__init__(f"its {what}={plain(value, 100)} is unreadable, so it never expires; write {form}")


class Expired:
    def __init__(self, selector: ResourceSelector, reading: Reading) -> None:
        self._now, self._ttl_from = reading.now, selector.ttl_from
        # A record that matches is Kept, so this deletes nothing more, unless matches are transformed or compared.
        policy = reading.cleaner.spec.resource_policy_set
        compares = policy.aggregated_selection or any(one.keep_newest for one in policy.resource_selectors)
        self._shows_records = not (reading.cleaner.spec.transforms or compares)

    def needs_body(self, kind: Kind) -> bool:
        return False

    def judge(self, kind: Kind, objects: Sequence[Obj]) -> list[Verdict]:
        return [self.judge_at(kind, obj, self._now) for obj in objects]

    def judge_at(self, kind: Kind, obj: Obj, at: datetime) -> Verdict:
        metadata = obj["metadata"]
        annotations, labels = metadata.get("annotations") or {}, metadata.get("labels") or {}
        found = [
            (marker, value)
            for marker in (_OF_RELEASES if kind is RELEASE else TTL_MARKERS)
            if (value := (labels if marker.label else annotations).get(marker.key)) is not None
        ]
        if not found:
            if self._shows_records and kind.group_kind == SECRET.group_kind and is_record(obj):
                return self._as_its_release(obj, at)
            return NO
        # Beside a TTL of the object's own, a copy can still postpone expiry.
        if all(may_be_copy(obj, "labels" if marker.label else "annotations", marker.key) for marker, _ in found):
            return Verdict(False, f"its {found[0][0]} is taken for a copy from its owner, and a copy is no TTL")
        ends, created = [], creation_time(metadata.get("creationTimestamp"))
        for marker, value in found:
            try:
                end = _end(marker, value, annotations, created, self._ttl_from)
            except _Unreadable as error:
                return Verdict(False, error=f"expired: {error}")
            if end is None:
                return Verdict(False, error=f"expired: it has no creationTimestamp to count its {marker} from")
            ends.append((end, f"{marker}={value.strip()}"))
        end, words = max(ends)
        if end <= at:
            return Verdict(True, f"expired at {format_time(end)}, by its {words}")
        return NO if end is NEVER else Verdict(False, changes=end)

    def _as_its_release(self, record: Obj, at: datetime) -> Verdict:
        """A record whose label has run out matches, so that its entry points to the kind Release."""
        if record["metadata"]["labels"].get("status") == "superseded":
            return NO
        verdict = self.judge_at(RELEASE, record, at)
        return NO if verdict.error else verdict


def _end(
    marker: TtlMarker, value: str, annotations: Mapping[str, str], start: datetime | None, ttl_from: Sequence[str]
) -> datetime | None:
    try:
        given = marker.read(value.strip())
    except ValueError:
        raise _Unreadable(str(marker), value, marker.form) from None
    if isinstance(given, datetime):
        return given
    if marker.restarted_by and marker.restarted_by in annotations:
        start = _time_in(annotations, marker.restarted_by)
    # `ttlFrom` can only postpone expiry, since a recreated object may carry an old deploy time.
    restarts = [_time_in(annotations, key) for key in ttl_from if key in annotations]
    start = start and max([start, *restarts])
    try:
        return start + given if start else None
    except OverflowError:
        return NEVER


def _time_in(annotations: Mapping[str, str], key: str) -> datetime:
    try:
        return parse_time(annotations[key])
    except ValueError:
        raise _Unreadable(f"annotation {key}", annotations[key], _TIME) from None

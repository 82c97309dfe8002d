"""The dashboard's forms that keep an object, keep it for longer, and undo that."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Self

from flask import Blueprint, abort, g, render_template, request
from flask.typing import ResponseReturnValue

from cleaner import marking
from cleaner.api import names
from cleaner.api.catalog import NAMESPACE
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Kind, Obj, Ref, ref_of
from cleaner.api.times import parse_duration, parse_time, server_time
from cleaner.kube.cluster import Cluster
from cleaner.web.answers import BOTH, TooLate, done, unchanged
from cleaner.web.naming import named_object
from cleaner.web.pages import our_markers
from cleaner.web.store import store
from cleaner.web.words import moment, object_url

keeps = Blueprint("keeps", __name__)
SPANS = {"7d": "7 days", "30d": "30 days", "ever": None}
_RECENT = timedelta(seconds=5)
_LAST_YEAR = 9000


@dataclass(frozen=True)
class Target:
    """The live object that the address names."""

    kind: Kind
    obj: Obj

    @classmethod
    def read(cls) -> Self:
        kind, namespace, name = named_object()
        if (obj := store().reader.get(kind, namespace, name)) is None:
            ref = Ref(api_version=kind.api_version, kind=kind.kind, namespace=namespace, name=name)
            abort(404, f"{ref} no longer exists, so it is too late to change whether it is kept.")
        return cls(kind, obj)

    @property
    def ref(self) -> Ref:
        return ref_of(self.obj)

    @property
    def arguments(self) -> tuple[Cluster, Kind, str | None, str]:
        return store().cluster, self.kind, self.ref.namespace, self.ref.name

    @property
    def address(self) -> str:
        return object_url("pages.explanation", self.ref)

    @property
    def markers(self) -> list[tuple[str, str]]:
        return our_markers(self.obj)

    @property
    def for_ever(self) -> bool:
        return any(key == names.KEEP and value.strip().lower() != "false" for key, value in self.markers)

    def kept_until(self, now: datetime) -> datetime | None:
        times = []
        for key, value in self.markers:
            with suppress(ValueError):
                times += [parse_time(value)] if key == names.KEEP_UNTIL else []
        return max((time for time in times if time > now and time.year < _LAST_YEAR), default=None)


@keeps.route("/keep", methods=BOTH)
def keep() -> ResponseReturnValue:
    target = Target.read()
    _refuse_if_too_late(target)
    ref, until = target.ref, target.kept_until(g.now)
    if request.method != "POST":
        start = until or g.now
        spans = [(value, words, words and start + parse_duration(value)) for value, words in SPANS.items()]
        return render_template("keep.html", target=target, until=until, start=start, spans=spans)
    if (chosen := request.form.get("for")) not in SPANS:
        raise BadInput("choose for how long to keep it")
    if request.form.get("shown", ref.uid) != ref.uid:
        abort(409, f"{ref} was deleted and created again since you saw the form. To keep the new one, open it again.")
    # The span counts from the time in the form, so that sending it twice does not extend the keep twice.
    start, span = _start(), None if chosen == "ever" else parse_duration(chosen)
    if span and start + span <= g.now:
        abort(409, f"This form would keep {ref} until {moment(start + span)}, which has passed. Open it again.")
    try:
        marker = marking.keep(*target.arguments, span, start)
    except marking.TooLate as error:
        raise TooLate(str(error)) from None
    after = Target.read()
    _refuse_if_too_late(after)  # A delete can have come in just before the marker.
    remark = f". Its marker {names.KEEP} keeps it beyond that time" if span and after.for_ever else ""
    if after.markers == target.markers:
        return unchanged(f"{ref} is kept already: {marker}{remark}", target.address)
    return done(f"{ref} is kept: {marker}{remark}", target.address)


@keeps.route("/unkeep", methods=BOTH)
def unkeep() -> ResponseReturnValue:
    target = Target.read()
    ref, version = target.ref, target.obj["metadata"].get("resourceVersion")
    if not target.markers:
        return unchanged(f"{ref} has none of cleaner's markers, so there is nothing left to take off.", target.address)
    digest, written = _fingerprint(target)
    if request.method != "POST":
        # Write times have whole seconds, so only the resourceVersion tells a new marker from one set again at once.
        shown = digest if written and g.now - written > _RECENT else f"{digest}.{version}"
        return render_template("unkeep.html", target=target, shown=shown)
    if request.form.get("shown") not in (digest, f"{digest}.{version}"):
        abort(409, f"{ref} changed since you saw the confirmation, so its markers stay on. Open it again.")
    if removed := marking.unkeep(*target.arguments):
        return done(f"Taken off {ref}: {', '.join(removed)}", target.address)
    return unchanged(f"{ref} has none of cleaner's markers, so there is nothing left to take off.", target.address)


def _start() -> datetime:
    try:
        start: datetime = parse_time(request.form["from"]) if "from" in request.form else g.now
    except ValueError as error:
        raise BadInput(f"from: {error}") from None
    if start.year >= _LAST_YEAR:
        raise BadInput("from: that is too far ahead; keep it until the marker is removed")
    return start


def _refuse_if_too_late(target: Target) -> None:
    ref, advice = target.ref, "No marker stops a deletion that has begun."
    if target.obj["metadata"].get("deletionTimestamp"):
        raise TooLate(f"It is too late to keep {ref}: it is already being deleted. {advice}")
    with suppress(CleanerError):  # The right to mark an object does not include the right to read its Namespace.
        namespace = store().reader.get(NAMESPACE, None, ref.namespace) if ref.namespace else None
        if namespace and namespace["metadata"].get("deletionTimestamp"):
            raise TooLate(f"It is too late to keep {ref}: its Namespace is already being deleted. {advice}")


def _fingerprint(target: Target) -> tuple[str, datetime | None]:
    """Identifies the markers and when they were written, so that an old form cannot undo a later keep."""
    fields = [f"f:{key}" for key, _ in target.markers]
    times = [
        time
        for entry in target.obj["metadata"].get("managedFields") or ()
        if (owned := (entry.get("fieldsV1") or {}).get("f:metadata")) and (time := server_time(entry.get("time")))
        if any(field in owned.get(place, ()) for field in fields for place in ("f:annotations", "f:labels"))
    ]
    written = max(times, default=None)
    return sha256(repr((target.ref.uid, target.markers, str(written))).encode()).hexdigest()[:16], written

"""The dashboard's forms that keep an object, keep it for longer, and undo that."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Self

from flask import Blueprint, abort, g, render_template, request
from flask.typing import ResponseReturnValue

from cleaner import marking
from cleaner.api import names
from cleaner.api.catalog import NAMESPACE, NAMESPACE_KINDS
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Kind, Obj, Ref, ref_of
from cleaner.api.times import parse_duration, parse_time, server_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.marking.inside import keepers_of
from cleaner.web.answers import BOTH, TooLate, done, unchanged
from cleaner.web.naming import named_object
from cleaner.web.store import store
from cleaner.web.words import moment, object_url, sentence

keeps = Blueprint("keeps", __name__)
SPANS = {"7d": "7 days", "30d": "30 days", "ever": None}
_RECENT = timedelta(seconds=5)
_LAST_YEAR = 9000


@dataclass(frozen=True)
class Target:
    """The live object that the address names."""

    kind: Kind
    obj: Obj  # Only its name, if it is a Namespace that may not be read.
    keepers: list[Obj] = field(default_factory=list)

    @classmethod
    def find(cls) -> Self | None:
        kind, namespace, name = named_object()
        keepers = keepers_of(store().reader, name) if kind.group_kind in NAMESPACE_KINDS else None
        try:
            obj = store().reader.get(kind, namespace, name)
        except ApiError as error:
            if error.code != 403 or keepers is None:
                raise
            obj = {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": name}}
        return cls(kind, obj, keepers or []) if obj else None

    @classmethod
    def read(cls) -> Self:
        if (found := cls.find()) is None:
            kind, namespace, name = named_object()
            ref = Ref(api_version=kind.api_version, kind=kind.kind, namespace=namespace, name=name)
            abort(404, f"{ref} no longer exists, so it is too late to change whether it is kept.")
        return found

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
        places = (obj["metadata"].get(place) or {} for obj in self.bearers for place in ("annotations", "labels"))
        return [(key, value) for place in places for key, value in sorted(place.items()) if key in marking.OUR_MARKERS]

    @property
    def bearers(self) -> list[Obj]:
        return [self.obj, *self.keepers]

    @property
    def is_namespace(self) -> bool:
        return self.kind.group_kind in NAMESPACE_KINDS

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
    remarks = [marking.KEEPER_LIMITS] if marker.keeper else []
    remarks += marking.outlasting(*target.arguments, marker, start + span) if span else []
    remark = "".join(f". {sentence(one)}" for one in remarks)
    if after.markers == target.markers:
        return unchanged(f"{ref} is kept already: {marker}{remark}", target.address)
    return done(f"{ref} is kept: {marker}{remark}", target.address)


@keeps.route("/unkeep", methods=BOTH)
def unkeep() -> ResponseReturnValue:
    target = Target.read()
    ref, version = target.ref, "-".join(obj["metadata"].get("resourceVersion", "") for obj in target.bearers)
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
        left = "".join(f". It is still kept by {marker}" for marker in marking.still_kept_by(*target.arguments, g.now))
        return done(f"Taken off {ref}: {', '.join(removed)}{left}", target.address)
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
        for obj in target.bearers
        for entry in obj["metadata"].get("managedFields") or ()
        if (owned := (entry.get("fieldsV1") or {}).get("f:metadata")) and (time := server_time(entry.get("time")))
        if any(field in owned.get(place, ()) for field in fields for place in ("f:annotations", "f:labels"))
    ]
    written = max(times, default=None)
    return sha256(repr((target.ref.uid, target.markers, str(written))).encode()).hexdigest()[:16], written

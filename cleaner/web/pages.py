"""The dashboard's read-only pages."""

from contextlib import suppress
from dataclasses import replace

from flask import Blueprint, current_app, g, render_template, request

from cleaner.api.catalog import SECRET
from cleaner.api.documents import to_yaml
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import REDACTED, Kind, Obj
from cleaner.explain import explain
from cleaner.installed import Listed
from cleaner.marking import OUR_MARKERS
from cleaner.web.due import Chart
from cleaner.web.listing import Listing, Query
from cleaner.web.readings import Reading
from cleaner.web.store import store

pages = Blueprint("pages", __name__)


@pages.get("/")
def overview() -> str:
    cleaners = store().cleaners()
    reports = store().all_loaded(cleaners)
    return render_template("overview.html", cleaners=cleaners, reports=reports, chart=Chart(cleaners, reports, g.now))


@pages.get("/objects")
def objects() -> str:
    query, cleaners = replace(Query.read(request.args), report=""), store().cleaners()
    listing = Listing(cleaners, store().all_loaded(cleaners), query, g.now)
    return render_template("objects.html", listing=listing, lines=listing.lines(store()))


@pages.get("/cleaners/<name>")
def report(name: str) -> str:
    query, listed = Query.read(request.args), store().cleaner(name)
    reading = Reading(store().loaded(listed))
    if store().settings.allow_changes:
        reading = current_app.extensions["readings"].open(listed, reading.loaded, query.report)
    loaded = reading.loaded
    listing = Listing([listed], {name: loaded} if loaded else {}, replace(query, report=reading.pin), g.now)
    spec, lines = to_yaml([_shown_spec(listed)]).splitlines(), listing.lines(store())
    return render_template(
        "report.html", listed=listed, reading=reading, loaded=loaded, listing=listing, lines=lines, spec=spec
    )


@pages.get("/explain")
def explanation() -> str:
    found = explain(
        store().reader,
        *named_object(),
        g.now,
        operator_namespace=store().settings.operator_namespace,
        reports=store().report,
    )
    return render_template("explain.html", found=found, markers=_removable_markers())


def _removable_markers() -> list[str]:
    """The markers that the page offers to extend or undo, each without its prefix."""
    with suppress(CleanerError):
        obj = store().reader.get(*named_object()) if store().settings.allow_changes else None
        if obj and not obj["metadata"].get("deletionTimestamp"):
            return [key.rpartition("/")[2] for key, _ in our_markers(obj)]
    return []


def our_markers(obj: Obj) -> list[tuple[str, str]]:
    places = (obj["metadata"].get(place) or {} for place in ("annotations", "labels"))
    return [(key, value) for place in places for key, value in sorted(place.items()) if key in OUR_MARKERS]


def _shown_spec(listed: Listed) -> Obj:
    """Hides `patch` and `transform` if the Cleaner selects Secrets, since they could contain a Secret's values."""
    spec: Obj = listed.manifest.get("spec") or {}
    hidden = ("patch", "transform") if listed.selects(SECRET.group_kind) else ()
    return {key: REDACTED if key in hidden else value for key, value in spec.items()}


def named_object() -> tuple[Kind, str | None, str]:
    """The object that the address names."""
    word, namespace, name = (request.args.get(key) for key in ("kind", "namespace", "name"))
    if not word or not name:
        raise BadInput("the address needs a kind and a name, as in ?kind=ConfigMap&namespace=shop&name=old-settings")
    # With a group, even a blank one, the kind is exact: two groups can each have a kind of one name.
    group, reader = request.args.get("group"), store().reader
    kind = reader.catalog().named(word) if group is None else reader.kind(group, word)
    if kind.namespaced and not namespace:
        raise BadInput(f"a {kind.kind} lives in a namespace; add &namespace= to the address")
    return kind, namespace if kind.namespaced else None, name

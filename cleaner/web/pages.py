"""The dashboard's read-only pages."""

from contextlib import suppress
from dataclasses import replace

from flask import Blueprint, current_app, g, render_template, request
from flask.typing import ResponseReturnValue

from cleaner.api.catalog import SECRET, UnknownKind
from cleaner.api.documents import to_yaml
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import REDACTED, Obj
from cleaner.explain import explain, explain_unserved
from cleaner.explain.answer import Explanation
from cleaner.installed import Listed
from cleaner.web.caveats import caveats
from cleaner.web.chart import Chart
from cleaner.web.keeps import Target
from cleaner.web.listing import Listing, Query
from cleaner.web.naming import named_object
from cleaner.web.readings import Reading
from cleaner.web.store import store

pages = Blueprint("pages", __name__)


@pages.get("/")
def overview() -> str:
    cleaners = store().cleaners()
    due, fallback = store().forecasts.get(cleaners, store().all_loaded(cleaners), g.now)
    unknown = caveats(due, fallback, due.cleaners)
    return render_template("overview.html", cleaners=cleaners, due=due, chart=Chart(due, g.now), caveats=unknown)


@pages.get("/objects")
def objects() -> str:
    query, cleaners = replace(Query.read(request.args), report=""), store().cleaners()
    due, fallback = store().forecasts.get(cleaners, store().all_loaded(cleaners), g.now)
    unknown = caveats(due, fallback, due.cleaners)
    return render_template("objects.html", listing=Listing(due, query, g.now), caveats=unknown)


@pages.get("/cleaners/<cleaner:name>")
def report(name: str) -> str:
    query, listed = Query.read(request.args), store().cleaner(name)
    due, fallback = store().due_with(listed, g.now)
    reading = Reading(due.reports.get(name))
    if store().settings.allow_changes:
        reading = current_app.extensions["readings"].open(listed, reading.loaded, query.report)
    return render_template(
        "report.html",
        listed=listed,
        reading=reading,
        loaded=reading.loaded,
        listing=reading.loaded and Listing(due, replace(query, report=reading.pin), g.now, reading.loaded),
        caveats=caveats(due, fallback, [name]),
        spec=to_yaml([_shown_spec(listed)]).splitlines(),
    )


@pages.get("/explain")
def explanation() -> ResponseReturnValue:
    if "name" not in request.args:
        return render_template("ask.html", problem=None)
    try:
        named = named_object()
    except BadInput as error:
        if isinstance(error, UnknownKind) and (gone := _of_unserved_kind()):
            return render_template("explain.html", found=gone, markers=[])
        return render_template("ask.html", problem=str(error)), 400
    found = explain(
        store().reader,
        *named,
        g.now,
        operator_namespace=store().settings.operator_namespace,
        reports=store().report,
        vetted_only=True,
    )
    return render_template("explain.html", found=found, markers=_removable_markers())


def _of_unserved_kind() -> Explanation | None:
    kind, group, namespace, name = (request.args.get(key, "").strip() for key in ("kind", "group", "namespace", "name"))
    return explain_unserved(store().reader, f"{kind}.{group}" if group else kind, namespace, name, g.now)


def _removable_markers() -> list[str]:
    """The markers that the page offers to extend or undo, each without its prefix."""
    with suppress(CleanerError):
        target = Target.find() if store().settings.allow_changes else None
        if target and not target.obj["metadata"].get("deletionTimestamp"):
            return [key.rpartition("/")[2] for key, _ in target.markers]
    return []


def _shown_spec(listed: Listed) -> Obj:
    """Hides `patch` and `transform` if the Cleaner selects Secrets, since they could contain a Secret's values."""
    spec: Obj = listed.manifest.get("spec") or {}
    hidden = ("patch", "transform") if listed.selects(SECRET.group_kind) else ()
    return {key: REDACTED if key in hidden else value for key, value in spec.items()}

"""The dashboard's read-only pages."""

from flask import Blueprint, g, render_template, request

from cleaner.api.catalog import SECRET
from cleaner.api.documents import to_yaml
from cleaner.api.errors import BadInput
from cleaner.api.objects import REDACTED, Kind, Obj
from cleaner.explain import explain
from cleaner.installed import Listed
from cleaner.web.due import Chart
from cleaner.web.listing import Listing, Query
from cleaner.web.store import store

pages = Blueprint("pages", __name__)


@pages.get("/")
def overview() -> str:
    cleaners = store().cleaners()
    reports = store().all_loaded(cleaners)
    return render_template("overview.html", cleaners=cleaners, reports=reports, chart=Chart(cleaners, reports, g.now))


@pages.get("/objects")
def objects() -> str:
    query, cleaners = Query.read(request.args), store().cleaners()
    listing = Listing(cleaners, store().all_loaded(cleaners), query, g.now)
    return render_template("objects.html", listing=listing, lines=listing.lines(store()))


@pages.get("/cleaners/<name>")
def report(name: str) -> str:
    query, listed = Query.read(request.args), store().cleaner(name)
    loaded = store().loaded(listed)
    listing = Listing([listed], {name: loaded} if loaded else {}, query, g.now)
    spec = to_yaml([_shown_spec(listed)]).splitlines()
    return render_template(
        "report.html", listed=listed, loaded=loaded, listing=listing, lines=listing.lines(store()), spec=spec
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
    return render_template("explain.html", found=found)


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

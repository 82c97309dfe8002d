"""The page that lists what markers have kept longest, so that an admin can follow up."""

from flask import Blueprint, render_template, request

from cleaner.policy.kept_since import kept_longest
from cleaner.web.listing import PAGE_SIZE, Query
from cleaner.web.store import store

kept = Blueprint("kept", __name__)


@kept.get("/kept")
def longest() -> str:
    loaded = store().all_loaded(store().cleaners())
    found = kept_longest((name, one.report) for name, one in loaded.items())
    pages = max(1, -(-len(found) // PAGE_SIZE))
    page = min(Query.read(request.args).page, pages)
    start = (page - 1) * PAGE_SIZE
    shown = found[start : start + PAGE_SIZE]
    return render_template("kept.html", kept=shown, start=start, total=len(found), page=page, pages=pages)

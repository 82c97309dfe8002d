"""The dashboard's keep, run now and approve.

A GET shows a confirmation, and only its POST changes anything.
"""

import logging

from flask import Blueprint, abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from cleaner import marking, review
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Ref
from cleaner.api.times import parse_duration
from cleaner.kube.errors import ApiError
from cleaner.web.listing import Listing, Query
from cleaner.web.pages import named_object
from cleaner.web.store import Loaded, store
from cleaner.web.words import object_url

changes = Blueprint("changes", __name__)
SPANS = {"7d": "For 7 days", "30d": "For 30 days", "ever": "Until the marker is removed"}
BOTH = ["GET", "POST"]
log = logging.getLogger(__name__)


@changes.route("/keep", methods=BOTH)
def keep() -> ResponseReturnValue:
    kind, namespace, name = named_object()
    ref = Ref(api_version=kind.api_version, kind=kind.kind, namespace=namespace, name=name)
    if request.method != "POST":
        return render_template("keep.html", ref=ref, spans=SPANS)
    if (span := request.form.get("for")) not in SPANS:
        raise BadInput("choose for how long to keep it")
    if store().cluster.get(kind, namespace, name) is None:
        abort(404, f"{ref} no longer exists, so it cannot be kept.")
    marker = marking.keep(
        store().cluster, kind, namespace, name, None if span == "ever" else parse_duration(span), g.now
    )
    return _done(f"{ref} is kept: {marker}", object_url("pages.explanation", ref))


@changes.route("/cleaners/<name>/run", methods=BOTH)
def run(name: str) -> ResponseReturnValue:
    listed = store().cleaner(name)
    if listed.cleaner is None:
        abort(409, f"Cleaner {name} is invalid, and does not run: {listed.problem}")
    shown = "{uid}/{generation}".format_map(listed.manifest["metadata"])
    if request.method != "POST":
        return render_template("run.html", listed=listed, loaded=store().loaded(listed), shown=shown)
    if request.form.get("shown") != shown:
        abort(409, f"Cleaner {name} changed since you saw the confirmation. No run was asked for.")
    review.ask_for_run(store().cluster, listed.key, g.now)
    return _done(f"The operator was asked to run {name}. Reload to see the result.", url_for("pages.report", name=name))


@changes.route("/cleaners/<name>/approve", methods=BOTH)
def approve(name: str) -> ResponseReturnValue:
    listed = store().cleaner(name)
    try:
        opened = review.open_review(store().cluster, listed.key)
        if request.method == "POST":
            if request.form.get("shown") != opened.identity:
                raise CleanerError(f"Cleaner {name} or its Report changed since you saw it; read it again")
            review.approve(store().cluster, opened)
            return _done(f"Approved. The next run of {name} acts.", url_for("pages.report", name=name))
    except ApiError:
        raise
    except CleanerError as error:
        abort(409, f"Nothing was approved: {error}")
    loaded = Loaded(opened.report)
    listing = Listing([listed], {name: loaded}, Query(), g.now)
    lines = listing.lines(store())
    return render_template("approve.html", listed=listed, review=opened, summary=loaded.summary, lines=lines)


def _done(words: str, address: str) -> ResponseReturnValue:
    log.info("%s", words)
    flash(words)
    return redirect(address, 303)

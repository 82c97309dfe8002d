"""The dashboard's keep, run now, approve and restore.

A GET shows a confirmation, and only its POST changes anything.
"""

import logging
from datetime import datetime

from flask import Blueprint, abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from cleaner import review
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Ref
from cleaner.api.times import format_time, parse_duration, parse_time
from cleaner.explain.gone import target
from cleaner.kube.errors import ApiError
from cleaner.restore import backed_up_runs
from cleaner.restore import restore as put_back
from cleaner.web.listing import PAGE_SIZE, Listing, Query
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
    marker = review.keep(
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


@changes.route("/cleaners/<cleaner>/restore", methods=BOTH)
def restore(cleaner: str) -> ResponseReturnValue:
    """The address names the run, so that a later run cannot change what was confirmed."""
    listed, time, cluster = store().cleaner(cleaner), _run_time(), store().cluster
    backed_up = next((run for run in backed_up_runs(cluster, listed.key) if run.time == time), None)
    refs, only, namespace = list(backed_up.refs) if backed_up else [], [], None
    if "name" in request.args:
        kind, namespace, wanted = named_object()
        refs = [ref for ref in refs if ref.place == (*kind.group_kind, namespace or "", wanted)]
        only = [target(ref)[0] for ref in refs]
    if not refs:
        abort(404, f"Cleaner {cleaner} has no such backup from {format_time(time)}.")
    if request.method != "POST":
        return render_template("restore.html", listed=listed, run=backed_up, refs=refs, most=PAGE_SIZE)
    results = sorted(put_back(cluster, listed.key, g.now, run=time, only=only, namespace=namespace), key=lambda r: r.ok)
    log.info("restored %d objects of Cleaner %s", sum(result.ok for result in results), cleaner)
    return render_template("restored.html", listed=listed, results=results, most=10 * PAGE_SIZE)


def _run_time() -> datetime:
    try:
        return parse_time(request.args.get("run", ""))
    except ValueError as error:
        raise BadInput(f"run: {error}") from None


def _done(words: str, address: str) -> ResponseReturnValue:
    log.info("%s", words)
    flash(words)
    return redirect(address, 303)

"""The dashboard's pages that list a Cleaner's backups and restore them."""

import logging
from datetime import datetime

from flask import Blueprint, abort, g, render_template, request
from flask.typing import ResponseReturnValue

from cleaner.api.errors import BadInput
from cleaner.api.times import format_time, parse_time
from cleaner.explain.gone import target
from cleaner.restore import backed_up_runs
from cleaner.restore import restore as put_back
from cleaner.web.listing import PAGE_SIZE
from cleaner.web.pages import named_object
from cleaner.web.store import store

backups = Blueprint("backups", __name__)
restores = Blueprint("restores", __name__)
log = logging.getLogger(__name__)


@backups.get("/cleaners/<name>/backups")
def runs(name: str) -> str:
    listed = store().cleaner(name)
    found = backed_up_runs(store().reader, listed.key) if listed.backs_up else []
    return render_template("backups.html", listed=listed, runs=found)


@restores.route("/cleaners/<cleaner>/restore", methods=["GET", "POST"])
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

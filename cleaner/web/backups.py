"""The dashboard's pages that list a Cleaner's backups and restore them."""

import logging
import shlex
import threading
from collections import defaultdict
from datetime import datetime

from flask import Blueprint, abort, g, render_template, request
from flask.typing import ResponseReturnValue

from cleaner.api.errors import BadInput
from cleaner.api.objects import Ref
from cleaner.api.times import format_time, parse_time
from cleaner.installed import Listed
from cleaner.policy.key import CleanerKey
from cleaner.restore import BackedUpRun, History, Restoration
from cleaner.restore.results import CODES, headline, protected_until, the_rest
from cleaner.store.history.items import target
from cleaner.web.listing import PAGE_SIZE, Query
from cleaner.web.naming import named_object
from cleaner.web.store import store

backups = Blueprint("backups", __name__)
restores = Blueprint("restores", __name__)
log = logging.getLogger(__name__)
# A form that is sent twice is handled in turn. Side by side, one request would find a Service's cluster IP taken by
# the other, and the second to create an object could not say that it is whole.
_RESTORING: dict[CleanerKey, threading.Lock] = defaultdict(threading.Lock)


@backups.get("/cleaners/<cleaner:name>/backups")
def runs(name: str) -> str:
    listed = store().cleaner(name)
    history = History(store().reader, listed.key, g.now)
    return render_template("backups.html", listed=listed, runs=history.restorable(), notes=history.trust.notes)


@backups.get("/cleaners/<cleaner:name>/backup")
def one_run(name: str) -> str:
    listed, query = store().cleaner(name), Query.read(request.args)
    run = _run(listed)
    copies = [copy for copy in run.copies if query.q.lower() in str(copy.resource).lower()]
    copies.sort(key=lambda copy: (not copy.matched, copy.resource.place))
    page = min(query.page, max(1, -(-len(copies) // PAGE_SIZE)))
    start = (page - 1) * PAGE_SIZE
    rows = [(copy, _command(listed, run, copy.resource)) for copy in copies[start : start + PAGE_SIZE]]
    return render_template(
        "backup.html", listed=listed, run=run, rows=rows, q=query.q, page=page, start=start, total=len(copies)
    )


@restores.route("/cleaners/<cleaner:cleaner>/restore", methods=["GET", "POST"])
def restore(cleaner: str) -> ResponseReturnValue:
    """The address names the run, so that a later run cannot change what was confirmed."""
    listed = store().cleaner(cleaner)
    run = _run(listed)
    named = _named(listed, run) if "name" in request.args else None
    restoration = Restoration(store().cluster, listed.key, g.now, run=run.time, only=[named] if named else ())
    if request.method != "POST":
        return render_template(
            "restore.html",
            listed=listed,
            run=run,
            named=named,
            obstacles=restoration.obstacles(),
            restoration=restoration,
            command=_command(listed, run, named),
            most=PAGE_SIZE,
        )
    with _RESTORING[listed.key]:
        results = sorted(restoration.carry_out(on_dashboard=True), key=lambda result: list(CODES).index(result.code))
    log.info("restore of Cleaner %s: %s", cleaner, headline(results))
    return render_template(
        "restored.html",
        listed=listed,
        results=results,
        headline=headline(results),
        warnings=restoration.warnings,
        rest=the_rest(results),
        until=protected_until(results, g.now),
        most=10 * PAGE_SIZE,
    )


def _run(listed: Listed) -> BackedUpRun:
    time, history = _run_time(), History(store().reader, listed.key, g.now)
    run = next((run for run in history.runs if run.time == time and run.copies), None)
    if run is None:
        abort(404, "; ".join([f"Cleaner {listed.name} has no backup from {format_time(time)}", *history.trust.notes]))
    return run


def _named(listed: Listed, run: BackedUpRun) -> Ref:
    """Our own links give the group, so they work for a kind whose CRD was deleted too."""
    group, kind, namespace, name = (request.args.get(key, "") for key in ("group", "kind", "namespace", "name"))
    if "group" not in request.args or all(ref.group_kind != (group, kind) for ref in run.refs):
        served, within, name = named_object()
        (group, kind), namespace = served.group_kind, within or ""
    ref = next((ref for ref in run.refs if ref.place == (group, kind, namespace, name)), None)
    if ref is None:
        abort(404, f"Cleaner {listed.name} has no such backup from {format_time(run.time)}.")
    return ref


def _command(listed: Listed, run: BackedUpRun, ref: Ref | None) -> str:
    return shlex.join(
        [
            "cleaner",
            "restore",
            *listed.key.arguments.split(),
            "--run",
            format_time(run.time),
            *(target(ref) if ref else ()),
        ]
    )


def _run_time() -> datetime:
    try:
        return parse_time(request.args.get("run", ""))
    except ValueError as error:
        raise BadInput(f"run: {error}") from None

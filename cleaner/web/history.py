"""The dashboard's page of what was deleted, transformed and restored, with what that freed."""

from collections.abc import Iterator
from heapq import nlargest
from typing import Any

from flask import Blueprint, g, render_template, request, url_for

from cleaner.api.errors import BadInput
from cleaner.kube.paging import starting_over
from cleaner.store.history.backup_links import BackupLinks
from cleaner.store.history.chunks import time_of
from cleaner.store.history.items import Record
from cleaner.store.history.records import as_ref
from cleaner.store.history.search import Query, gaps, matching, parse_cleaner, parse_since
from cleaner.store.history.totals import Totals, largest_first
from cleaner.web import listing
from cleaner.web.listing import PAGE_SIZE
from cleaner.web.store import store

history = Blueprint("history", __name__)
# The history can be far larger than the dashboard's memory, so only the records up to the page shown are held.
LAST_PAGE = 200
_FILTERS = ("q", "cleaner", "namespace", "since")


@history.get("/history")
def records() -> str:
    given, asked = {name: request.args.get(name, "").strip() for name in _FILTERS}, listing.Query.read(request.args)
    if asked.page > LAST_PAGE:
        raise BadInput(f"page: there are at most {LAST_PAGE} pages; narrow the search, or use cleaner history")
    query = Query(
        parse_cleaner(given["cleaner"]) if given["cleaner"] else None,
        given["namespace"] or None,
        parse_since(given["since"], g.now) if given["since"] else None,
        words=tuple(given["q"].lower().split()),
    )
    newest, totals, warnings = starting_over(lambda: _read(query, asked.page * PAGE_SIZE))
    pages = max(1, -(-totals.all.records // PAGE_SIZE))
    page, links = min(asked.page, pages), BackupLinks(store().reader)
    start = (page - 1) * PAGE_SIZE

    def address(**changes: Any) -> str:
        values: dict[str, Any] = {name: value for name, value in (given | changes).items() if value}
        return url_for(".records", **values)

    return render_template(
        "history.html",
        given=given,
        rows=[(record, time_of(record.batch), links.of(record)) for record in newest[start:]],
        totals=totals,
        sums={"namespace": largest_first(totals.by_namespace), "cleaner": largest_first(totals.by_cleaner)},
        warnings=[*warnings, *gaps(store().reader, query, g.now)],
        start=start,
        previous=address(page=page - 1) if page > 1 else None,
        next=address(page=page + 1) if page < min(pages, LAST_PAGE) else None,
        address=address,
        as_ref=as_ref,
    )


def _read(query: Query, most: int) -> tuple[list[Record], Totals, list[str]]:
    totals, warnings = Totals(query.namespace), list[str]()

    def counted() -> Iterator[Record]:
        for record in matching(store().reader, query, warnings):
            totals.add(record)
            yield record

    return nlargest(most, counted(), key=lambda record: record.batch["time"]), totals, warnings

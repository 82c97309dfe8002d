"""The dashboard's run now and approve.

A GET shows a confirmation, and only its POST changes anything. The form's field `shown` says what was confirmed.
"""

from bisect import bisect_right
from collections import Counter

from flask import Blueprint, abort, g, render_template, request, url_for
from flask.typing import ResponseReturnValue

from cleaner import review, run_now
from cleaner.api.cleaner import Cleaner
from cleaner.api.report import Entry, summarise
from cleaner.installed import Listed
from cleaner.kube.errors import ApiError
from cleaner.policy.reviewed_rule import lapsed_approval
from cleaner.review import NotApproved, Receipt, Review
from cleaner.web.answers import BOTH, done, unchanged
from cleaner.web.caveats import caveats
from cleaner.web.listing import PAGE_SIZE, lines_of
from cleaner.web.rows import row_of
from cleaner.web.store import store
from cleaner.web.words import moment

changes = Blueprint("changes", __name__)
ATTEMPTS = 5
_NO_NEW_RUN: dict[run_now.Answer, str] = {
    "Waiting": "The operator was asked to run {name} already, and makes no second run. Reload to see the result.",
    "Done": "The run of {name} that you confirmed has taken place. No second run was asked for.",
    "Failed": "The operator has dealt with this request, but no Report shows it. No second run was asked for.",
    "AnotherWaits": "A run of {name} was asked for earlier, and has not ended yet. No second run was asked for.",
}


@changes.route("/cleaners/<cleaner:name>/run", methods=BOTH)
def run(name: str) -> ResponseReturnValue:
    for _ in range(ATTEMPTS):
        try:
            return _run(store().cleaner(name))
        except ApiError as error:
            # Someone wrote the Cleaner between the read and the request, perhaps this same form sent twice.
            if error.code != 409:
                raise
    return abort(409, f"Cleaner {name} keeps changing, so no run was asked for. Try again.")


def _run(listed: Listed) -> ResponseReturnValue:
    name, cleaner, loaded = listed.name, _valid(listed), store().loaded(listed)
    report, address = loaded.report if loaded else None, url_for("pages.report", name=name)
    held = listed.brakes and listed.brakes.hold(g.now)
    current = run_now.confirmation(cleaner, report, paused=held is not None)
    if request.method != "POST":
        facts = {"waits": run_now.another_waits(cleaner, report, current), "lapsed": lapsed_approval(cleaner)}
        return render_template("run.html", listed=listed, loaded=loaded, confirmation=current, held=held, **facts)
    answer = run_now.ask_for_run(store().cluster, cleaner, report, request.form.get("shown", ""), current)
    if answer == "Changed":
        changed = f"Cleaner {name}, its Report, its window or the pause changed since you saw the confirmation"
        abort(409, f"{changed}, so this request starts no run. Open Run now again to see what a run would do.")
    if answer == "Asked":
        return done(f"The operator was asked to run {name}. Reload to see the result.", address)
    return unchanged(_NO_NEW_RUN[answer].format(name=name), address)


@changes.route("/cleaners/<cleaner:name>/approve", methods=BOTH)
def approve(name: str) -> ResponseReturnValue:
    """Without `shown`, a GET begins a review of the newest Report."""
    listed, posts = store().cleaner(name), request.method == "POST"
    shown = request.form.get("shown", "") if posts else request.args.get("shown")
    try:
        read = None if shown is None else Receipt.parse(shown)
        if read and review.is_approved(_valid(listed), read):
            return _approved(listed, read, anew=False)
        newest = review.review_of(_valid(listed), store().report(listed))
        opened = newest.as_of(read) if read else newest
        if posts:
            return _approved(listed, opened.receipt, anew=review.approve(store().cluster, opened, on_dashboard=True))
    except NotApproved as error:
        earlier = listed.cleaner and listed.cleaner.spec.conditions.reviewed_at
        abort(409, f"Nothing was approved by this request: {error}." + f" reviewedAt stays {earlier}." * bool(earlier))
    return _confirmation(listed, opened)


def _approved(listed: Listed, read: Receipt, *, anew: bool) -> ResponseReturnValue:
    report, address = f"the Report of {moment(read.run_time)}", url_for("pages.report", name=listed.name)
    if not anew:
        return unchanged(f"Approved already: {report}. This request changed nothing more.", address)
    listed = store().cleaner(listed.name)
    next_run = listed.cleaner.next_run(g.now) if listed.cleaner else None
    halt = listed.halt or (listed.brakes.hold(next_run) if listed.brakes and next_run else None)
    outlook = f"Nothing of {listed.name} is acted on yet: {halt}" if halt else f"The next run of {listed.name} acts"
    return done(f"Approved: {report}. {outlook}.", address)


def _confirmation(listed: Listed, opened: Review) -> str:
    """Pages go by name and begin after a name, so an entry that leaves meanwhile moves no other to a page gone by."""
    entries = sorted((entry for entry in opened.covered if entry.state != "Deleted"), key=_place)
    start = bisect_right(entries, request.args.get("after", ""), key=_place)
    page, end = entries[start : start + PAGE_SIZE], start + PAGE_SIZE
    due, fallback = store().due_with(listed, g.now)

    def address(index: int) -> str:
        after = _place(entries[index - 1]) if index > 0 else None
        return url_for(".approve", name=listed.name, shown=str(opened.receipt), after=after)

    return render_template(
        "approve.html",
        listed=listed,
        review=opened,
        summary=summarise(entries),
        left_out=len(opened.report.entries) - len(opened.covered),
        acted=Counter(words for entry in entries if (words := _acted_on_as(entry))),
        kept=sum(entry.state == "Kept" and not entry.kept_until for entry in entries),
        unchanged=sum(entry.code == "NoChange" or entry.state == "Transformed" for entry in entries),
        lines=lines_of([row_of(listed.name, entry, entry.state) for entry in page], due, g.now),
        caveats=caveats(due, fallback, [listed.name]),
        start=start,
        previous=address(start - PAGE_SIZE) if start else None,
        next=address(end) if end < len(entries) else None,
    )


def _acted_on_as(entry: Entry) -> str | None:
    """How the confirmation counts an entry that an approval leads to acting on."""
    if entry.state == "Kept":
        return "Kept until a date" if entry.kept_until else None
    return entry.state if entry.state in ("Eligible", "Pending", "Failed") and entry.code != "NoChange" else None


def _place(entry: Entry) -> str:
    return " ".join(entry.resource.place)


def _valid(listed: Listed) -> Cleaner:
    if listed.cleaner is None:
        abort(409, f"Cleaner {listed.name} is invalid, and does not run: {listed.problem}")
    return listed.cleaner

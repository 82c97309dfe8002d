"""Puts the dashboard together, and turns every failure into a page that says what to do."""

from flask import Flask, g, render_template, request
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.text import counted
from cleaner.api.times import format_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.web import words
from cleaner.web.access import CHANGING, Guard
from cleaner.web.answers import TooLate
from cleaner.web.background import TimeLimit, TookTooLong
from cleaner.web.backups import backups, restores
from cleaner.web.changes import changes
from cleaner.web.health import health
from cleaner.web.history import history
from cleaner.web.keeps import keeps
from cleaner.web.kept import kept
from cleaner.web.naming import CleanerName
from cleaner.web.pages import pages
from cleaner.web.readings import Readings
from cleaner.web.settings import Settings
from cleaner.web.store import Store, store

_REFUSALS = {
    0: ("The cluster does not answer", "Check the connection to the API server, then reload."),
    401: ("The cluster does not accept the dashboard's credentials", "Sign in to the cluster again, then reload."),
    403: ("The dashboard lacks a right", "It acts with the rights of its kubeconfig or its ServiceAccount."),
}
_TITLES = {400: "That cannot be read", 403: "Not allowed", 404: "Not found", 409: "Nothing was changed"}


class _App(Flask):
    """Limits how long a page takes, and makes no page show a forecast from before a change."""

    def __init__(self) -> None:
        super().__init__(__name__)
        self._time_limit = TimeLimit()

    def dispatch_request(self) -> ResponseReturnValue:
        # Only the blueprints ask the cluster.
        return self._time_limit.run(self._answer) if request.blueprint else super().dispatch_request()

    def _answer(self) -> ResponseReturnValue:
        try:
            return super().dispatch_request()
        finally:
            if _is_change():  # One that failed may have been made all the same.
                store().forecasts.outdate()


def _is_change() -> bool:
    return request.method == "POST" and request.blueprint in CHANGING


def create_app(cluster: Cluster, settings: Settings) -> Flask:
    app = _App()
    app.url_map.converters["cleaner"] = CleanerName
    app.jinja_options = {
        "finalize": words.as_text,
        "undefined": StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.jinja_env.filters.update(
        counted=counted,
        number="{:,}".format,
        rfc3339=format_time,
        health=lambda listed: health(listed, g.now),
        moment=words.moment,
        relative=words.relative,
        sentence=words.sentence,
    )
    app.jinja_env.globals.update(
        allow_changes=settings.allow_changes,
        server=cluster.connection.credentials.server.partition("://")[2],
        object_url=words.object_url,
    )
    app.extensions["cleaner"] = Store(cluster, settings)
    app.extensions["readings"] = Readings()
    Guard(app, settings)
    app.add_url_rule("/healthz", "healthz", lambda: ("ok\n", {"Content-Type": "text/plain"}))
    for blueprint in (pages, kept, history, changes, keeps, backups, restores):
        app.register_blueprint(blueprint)
    app.register_error_handler(HTTPException, _refused)
    app.register_error_handler(TookTooLong, _gave_up)
    app.register_error_handler(CleanerError, _failed)
    return app


def _refused(error: HTTPException) -> ResponseReturnValue:
    code = error.code or 500
    advice = "The dashboard's log has the details." if code == 500 else None
    title = "Too late" if isinstance(error, TooLate) else _TITLES.get(code, error.name)
    return _error_page(code, title, error.description or "", advice)


def _gave_up(error: TookTooLong) -> ResponseReturnValue:
    title, advice = _REFUSALS[0]
    if _is_change():
        title = "This is still under way"
        advice = "The change may still be made, and is then logged. Send the form again to see how things stand."
    return _error_page(503, title, error.description or "", advice)


def _failed(error: CleanerError) -> ResponseReturnValue:
    if isinstance(error, BadInput):
        return _error_page(400, _TITLES[400], str(error), None)
    code = error.code if isinstance(error, ApiError) else -1
    title, advice = _REFUSALS.get(code, ("That did not work", None))
    return _error_page(403 if code == 403 else 503, title, str(error), advice)


def _error_page(code: int, title: str, message: str, advice: str | None) -> ResponseReturnValue:
    return render_template("error.html", code=code, title=title, message=message, advice=advice), code

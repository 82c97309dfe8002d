"""Checks every request's Host, Origin and access token, and the CSRF token of every change."""

import hmac
import secrets
from datetime import datetime
from urllib.parse import quote

from flask import Flask, abort, g, redirect, render_template, request, session
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from werkzeug import Response

from cleaner.api.times import utc_now
from cleaner.web.guesses import Guesses, TooManyGuesses
from cleaner.web.sessions import SIGNED_IN_FOR, Sessions
from cleaner.web.settings import Settings

MOST_REQUEST_BYTES = 16_384
CHANGING = ("changes", "keeps", "restores")  # The blueprints that need --allow-changes.
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    # With no-referrer, a browser would send its forms with the Origin "null".
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        """TLS ends at a proxy, so only the browser's Origin tells of it."""
        return (request.origin or request.referrer or "").startswith("https://")


class Guard:
    def __init__(self, app: Flask, settings: Settings) -> None:
        self._settings, self._guesses = settings, Guesses()
        self._sessions = Sessions() if settings.token else None
        # Keys come from the token, so that replicas and restarts share them and a new token ends every session.
        secret = settings.token.encode(errors="surrogateescape") if settings.token else secrets.token_bytes(32)
        self._secret, self._proof = secret, hmac.new(secret, b"form", "sha256").hexdigest()
        app.secret_key = hmac.digest(secret, b"session", "sha256")
        app.session_interface = _Cookies()
        app.config.update(
            SESSION_COOKIE_NAME="cleaner_session",
            SESSION_COOKIE_SAMESITE="Lax",
            PERMANENT_SESSION_LIFETIME=SIGNED_IN_FOR,
            MAX_CONTENT_LENGTH=MOST_REQUEST_BYTES,
        )
        app.jinja_env.globals["proof"] = self._proof
        app.add_url_rule("/sign-out", "sign_out", self._sign_out, methods=["POST"])
        app.before_request(self._admit)
        app.after_request(_with_headers)

    def _admit(self) -> ResponseReturnValue | None:
        """Sets `g.now` only for a request that it lets in. Without it, a page shows nothing about the cluster."""
        if request.endpoint == "healthz":
            return None
        host, writes = request.headers.get("Host", ""), request.method not in ("GET", "HEAD")
        if not self._settings.answers_to(host):
            abort(400, f"The dashboard does not answer to the name {host}. To add a name, start it with --allow-host.")
        foreign = request.origin is not None and request.origin.lower() not in _origins(host.lower())
        if foreign or (writes and request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin"):
            abort(403, "This request came from another site, and was refused.")
        if request.endpoint == "static":
            return None
        now = utc_now()
        g.signed_in = self._sessions is not None and self._sessions.is_open(now)
        if request.endpoint == "sign_out" and not g.signed_in:
            return _signed_out()
        if self._sessions and (answer := self._authenticate(self._sessions, now)):
            return answer
        g.now = now
        if request.blueprint in CHANGING and not self._settings.allow_changes:
            abort(403, "This dashboard is read-only. To make changes from it, start it with --allow-changes.")
        if writes and not hmac.compare_digest(request.form.get("csrf_token", "").encode(), self._proof.encode()):
            abort(403, "This form is not from this dashboard, or is from before it restarted. Open the page again.")
        return None

    def _authenticate(self, sessions: Sessions, now: datetime) -> ResponseReturnValue | None:
        """Returns None to let the request in. The form is shown at the address asked for, so that shared links work."""
        typed = request.form.get("token") if request.method == "POST" else None
        if g.signed_in:
            # A sign-in that is sent again begins no new session, and so cannot prolong this one.
            return None if typed is None else _same_address()
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        given = bearer if typed is None and scheme.lower() == "bearer" else typed
        if given is None:
            left = session.pop("signed_out", False)
            return _sign_in_page("Unsent" if request.method == "POST" else "SignedOut" if left else None)
        try:
            if not self._guesses.check(request.remote_addr, lambda: self._is_token(given), now):
                return _sign_in_page("Wrong")
        except TooManyGuesses as error:
            page = render_template("sign_in.html", notice="TooMany", seconds=error.seconds)
            return page, 429, {"Retry-After": str(error.seconds)}
        if typed is None:
            return None
        sessions.begin(now)
        return _same_address()

    def _is_token(self, text: str) -> bool:
        return hmac.compare_digest(text.strip().encode(), self._secret)

    def _sign_out(self) -> ResponseReturnValue:
        if self._sessions:
            self._sessions.end(g.now)
        return _signed_out()


def _sign_in_page(notice: str | None) -> ResponseReturnValue:
    return render_template("sign_in.html", notice=notice), 401, {"WWW-Authenticate": "Bearer"}


def _signed_out() -> ResponseReturnValue:
    session.clear()
    session["signed_out"] = True
    return redirect("/", 303)


def _same_address() -> ResponseReturnValue:
    query = quote(request.query_string, safe="=&%+")
    return redirect(f"/{quote(request.path.lstrip('/'))}{'?' * bool(query)}{query}", 303)


def _origins(host: str) -> tuple[str, str]:
    return f"http://{host.removesuffix(':80')}", f"https://{host.removesuffix(':443')}"


def _with_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response

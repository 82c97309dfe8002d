"""Checks every request's Host, Origin and access token, and the CSRF token of every change."""

import hmac
import secrets
from datetime import timedelta
from urllib.parse import quote

from flask import Flask, abort, redirect, render_template, request, session
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from werkzeug import Response

from cleaner.web.settings import Settings

MOST_REQUEST_BYTES = 16_384
SIGNED_IN_FOR = timedelta(hours=12)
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


class _Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        """TLS ends at a proxy, so only the browser's Origin tells of it."""
        return (request.origin or request.referrer or "").startswith("https://")


class Guard:
    def __init__(self, app: Flask, settings: Settings) -> None:
        self._settings = settings
        # Keys come from the token, so that replicas and restarts share them and a new token ends every session.
        secret = settings.token.encode(errors="surrogateescape") if settings.token else secrets.token_bytes(32)
        self._secret, self._proof = secret, hmac.new(secret, b"form", "sha256").hexdigest()
        app.secret_key = hmac.digest(secret, b"session", "sha256")
        app.session_interface = _Sessions()
        app.config.update(
            SESSION_COOKIE_NAME="cleaner_session",
            SESSION_COOKIE_SAMESITE="Lax",
            PERMANENT_SESSION_LIFETIME=SIGNED_IN_FOR,
            MAX_CONTENT_LENGTH=MOST_REQUEST_BYTES,
        )
        app.jinja_env.globals["proof"] = self._proof
        app.before_request(self._admit)
        app.after_request(_with_headers)

    def _admit(self) -> ResponseReturnValue | None:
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
        if self._settings.token and not self._signed_in():
            return self._sign_in()
        if request.blueprint in ("changes", "restores") and not self._settings.allow_changes:
            abort(403, "This dashboard is read-only. To make changes from it, start it with --allow-changes.")
        if writes and not hmac.compare_digest(request.form.get("csrf_token", "").encode(), self._proof.encode()):
            abort(403, "This form is not from this dashboard, or is from before it restarted. Open the page again.")
        return None

    def _signed_in(self) -> bool:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        return self._is_token(token) if scheme.lower() == "bearer" else session.get("signed_in") is True

    def _is_token(self, text: str) -> bool:
        return hmac.compare_digest(text.strip().encode(), self._secret)

    def _sign_in(self) -> ResponseReturnValue:
        """The form is shown at the address that was asked for, so that a shared link works."""
        given = request.form.get("token")
        if given is None or not self._is_token(given):
            return render_template("sign_in.html", wrong=given is not None), 401, {"WWW-Authenticate": "Bearer"}
        session["signed_in"] = True
        query = quote(request.query_string, safe="=&%+")
        return redirect(f"/{quote(request.path.lstrip('/'))}{'?' * bool(query)}{query}", 303)


def _origins(host: str) -> tuple[str, str]:
    return f"http://{host.removesuffix(':80')}", f"https://{host.removesuffix(':443')}"


def _with_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response

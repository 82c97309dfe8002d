"""A kubeconfig's `auth-provider: oidc`: uses its ID token, and renews it with the refresh token as kubectl does.

Many issuers accept a refresh token only once, and hand out the next with the ID token. Both are therefore written back
to the kubeconfig, or the user's kubectl would be logged out. The Python client's own renewal cannot be used: it needs
a client-secret, and it reads the issuer without checking its certificate.
"""

import base64
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus, urlencode

import urllib3

from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Obj
from cleaner.api.text import plain
from cleaner.kube.deadline import Wait
from cleaner.kube.exec_plugin import Grant
from cleaner.kube.kubeconfig import Context
from cleaner.kube.proxies import proxy_for
from cleaner.kube.token_store import token_store
from cleaner.kube.transport import new_pool, proxy_address, tls_context

PATIENCE = 30.0
RENEW_BEFORE = 10.0


def oidc_grant(context: Context) -> Grant:
    if grant := _unexpired(context.user["auth-provider"].get("config") or {}):
        return grant
    assert context.user_file is not None
    with token_store(context.user_file, context.user_name) as store:
        settings = store.read()
        if grant := _unexpired(settings):
            return grant  # Another process has renewed it meanwhile.
        answer = _refresh(settings)
        fields = {"id-token": answer.get("id_token"), "refresh-token": answer.get("refresh_token")}
        tokens = {key: value for key, value in fields.items() if value and isinstance(value, str)}
        store.write(tokens)
    if "id-token" not in tokens:
        raise CleanerError("the OIDC issuer gave no id_token; log in again, with the scope openid")
    return _grant(tokens["id-token"])


def _unexpired(settings: Obj) -> Grant | None:
    grant = _grant(settings["id-token"]) if settings.get("id-token") else None
    return grant if grant and time.time() < grant.renew_at else None


def _grant(token: str) -> Grant:
    try:
        _, claims, _ = token.split(".")
        expiry = float(json.loads(base64.urlsafe_b64decode(f"{claims}==")).get("exp", 0))
    except (AttributeError, TypeError, ValueError):
        raise BadInput("the auth-provider's id-token is not a JWT; log in again") from None
    return Grant({"token": token}, expiry - RENEW_BEFORE)


def _refresh(settings: Obj) -> Obj:
    for key in ("idp-issuer-url", "client-id", "refresh-token"):
        if not settings.get(key):
            raise BadInput(f"the auth-provider has no valid id-token, and no {key} to renew it with; log in again")
    issuer = settings["idp-issuer-url"].rstrip("/")
    code, metadata = _ask(settings, f"{issuer}/.well-known/openid-configuration")
    if code != 200 or not isinstance(endpoint := metadata.get("token_endpoint"), str):
        raise CleanerError(f"the OIDC issuer {issuer} names no token_endpoint (HTTP {code}); check idp-issuer-url")
    form = {"grant_type": "refresh_token", "refresh_token": settings["refresh-token"]}
    client, secret = str(settings["client-id"]), str(settings.get("client-secret") or "")
    # Issuers want the client either in a header or in the form, and do not reliably say which.
    login = urllib3.make_headers(basic_auth=f"{quote_plus(client)}:{quote_plus(secret)}")
    code, answer = _ask(settings, endpoint, form, login)
    if code != 200 or "error" in answer:
        form |= {"client_id": client} | ({"client_secret": secret} if secret else {})
        code, answer = _ask(settings, endpoint, form)
    if code != 200 or "error" in answer:
        # Its error_description may quote the token.
        said = plain(str(answer.get("error") or f"HTTP {code}").replace(str(form["refresh_token"]), ""), 60)
        raise CleanerError(f"the OIDC issuer {issuer} did not renew the id-token ({said}); log in again")
    return answer


def _ask(settings: Obj, url: str, form: Obj | None = None, headers: dict[str, str] | None = None) -> tuple[int, Obj]:
    """Sends a GET, or with `form` a POST. A POST holds the refresh token, so it is never retried or redirected."""
    headers = {"Accept": "application/json", "User-Agent": "cleaner"} | (headers or {})
    request: dict[str, Any] = {"method": "GET", "retries": urllib3.Retry(connect=1, read=1, other=0, redirect=5)}
    if form:
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        request = {"method": "POST", "body": urlencode(form), "retries": False, "redirect": False}
    try:
        with (
            new_pool(tls_context(_authority(settings)), proxy_address(proxy_for(url))) as pool,
            Wait(None, 4 * PATIENCE),
        ):
            answer = pool.urlopen(url=url, headers=headers, timeout=PATIENCE, **request)
    except urllib3.exceptions.HTTPError as error:
        raise CleanerError(f"no answer from the OIDC issuer at {plain(url)}: {error.__cause__ or error}") from None
    with suppress(TypeError, ValueError):
        return answer.status, dict(answer.json())
    return answer.status, {}


def _authority(settings: Obj) -> bytes | None:
    if data := settings.get("idp-certificate-authority-data"):
        return base64.b64decode(data)
    return Path(file).read_bytes() if (file := settings.get("idp-certificate-authority")) else None

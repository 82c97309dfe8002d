"""Posts one JSON request to a notification service.

It uses urllib, which honours the proxy variables and SSL_CERT_FILE and logs nothing. urllib3 logs each path, and a
webhook's path is its credential.
"""

import ssl
from base64 import b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from urllib import request
from urllib.error import URLError
from urllib.parse import unquote, urlsplit

import orjson

from cleaner.api.objects import Obj
from cleaner.kube.proxies import is_exempt
from cleaner.notify.attempts import Deadline, Undelivered, persist_in_turn
from cleaner.notify.secret import Settings
from cleaner.notify.urls import without_login

MAX_ANSWER_BYTES = 1 << 16


@dataclass(frozen=True)
class Answer:
    status: int
    text: str
    retry_after: float = 0

    @property
    def json(self) -> Obj:
        with suppress(ValueError):
            if isinstance(value := orjson.loads(self.text), dict):
                return value
        return {}

    @property
    def says_failure(self) -> bool:
        """The ways in which services and gateways report a failure in the body of a 2xx."""
        body = self.json
        return body.get("ok") is False or body.get("success") is False or bool(body.get("error") or body.get("errors"))


@dataclass(frozen=True)
class Receipt:
    """A response translated to an HTTP status. Some services report failures and delays in the body of a 200."""

    status: int
    words: object = None
    retry_after: object = None


@dataclass(frozen=True, repr=False)
class Post:
    url: str
    payload: Obj
    headers: Mapping[str, str] = field(default_factory=dict)
    read: Callable[[Answer], Receipt] = field(default=lambda answer: Receipt(answer.status))
    channel: str = ""  # With the URL and the credentials, what the rate limit applies to.
    spacing: float = 0  # Seconds between messages to it.
    named: frozenset[str] = field(kw_only=True)

    def send(self, settings: Settings, deadline: Deadline) -> frozenset[str]:
        destination = f"{self.url} {self.headers.get('Authorization')} {self.channel}"
        persist_in_turn(lambda: self._attempt(settings, deadline), deadline, destination, self.spacing)
        return self.named

    def _attempt(self, settings: Settings, deadline: Deadline) -> None:
        try:
            answer = self._exchange(deadline)
        except (OSError, HTTPException, ValueError) as error:
            raise unreachable(error.reason if isinstance(error, URLError) else error, settings) from None
        verdict = self.read(answer)
        if 200 <= verdict.status < 300:
            if not answer.says_failure:
                return
            verdict = Receipt(400, verdict.words or answer.json.get("error"))
        problem = "the service refused" if answer.status < 300 else f"the service answered HTTP {answer.status}"
        if 300 <= answer.status < 400:
            problem += ", a redirect, which is not followed; put the final address in the Secret"
        elif verdict.words:
            problem += f": {settings.quote(verdict.words)}"
        transient = verdict.status in (408, 429) or verdict.status >= 500
        wait = max(answer.retry_after, _seconds(verdict.retry_after)) if transient else 0
        raise Undelivered(problem, transient=transient, retry_after=wait)

    def _exchange(self, deadline: Deadline) -> Answer:
        parts = urlsplit(self.url)
        headers = {"Content-Type": "application/json; charset=utf-8", "User-Agent": "cleaner"}
        if parts.username is not None:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        question = request.Request(without_login(self.url), orjson.dumps(self.payload), {**headers, **self.headers})
        with _opener(parts.hostname or "", parts.port).open(question, timeout=deadline.timeout()) as response:
            body = b""
            # The status has arrived, so a truncated body must not cause the message to be sent again.
            with suppress(OSError, HTTPException):
                while len(body) < MAX_ANSWER_BYTES and deadline.left and (more := response.read1(MAX_ANSWER_BYTES)):
                    body += more
            return Answer(response.status, body.decode(errors="replace"), _seconds(response.headers["Retry-After"]))


def unreachable(error: object, settings: Settings) -> Undelivered:
    if isinstance(error, ssl.SSLCertVerificationError):
        why = settings.quote(error.verify_message)
        return Undelivered(f"the server's certificate is not trusted ({why}); SSL_CERT_FILE names the authorities")
    why = settings.quote(error.strerror or error) if isinstance(error, OSError) else type(error).__name__
    return Undelivered(f"no answer from the server: {why}", transient=True)


def _opener(host: str, port: int | None) -> request.OpenerDirector:
    """Builds an opener with no handler for redirects, which could leak credentials, or for schemes such as file:."""
    proxies, opener = request.getproxies(), request.OpenerDirector()
    # urllib reads neither ranges such as 10.0.0.0/8 nor *.example.com in NO_PROXY.
    if not is_exempt(host, port, proxies.get("no", "")):
        opener.add_handler(request.ProxyHandler(proxies))
    for handler in (request.HTTPHandler(), request.HTTPSHandler(), request.UnknownHandler()):
        opener.add_handler(handler)
    return opener


def _seconds(retry_after: object) -> float:
    """A number of seconds, or an HTTP date."""
    with suppress(ValueError):
        return max(0, float(str(retry_after)))
    with suppress(ValueError, TypeError):
        return max(0, (parsedate_to_datetime(str(retry_after)) - datetime.now(UTC)).total_seconds())
    return 0

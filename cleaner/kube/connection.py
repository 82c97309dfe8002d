"""Sends raw requests over kept-alive connections, and retries them when the API server is busy or unreachable."""

import random
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode, urlsplit

import orjson
import urllib3

from cleaner.api.errors import CleanerError
from cleaner.kube.confinement import as_shown_in, check_path
from cleaner.kube.credentials import Credentials
from cleaner.kube.deadline import Deadline, Wait
from cleaner.kube.errors import TRANSIENT_CODES, ApiError, TooLarge
from cleaner.kube.page_sizes import PageSizes
from cleaner.kube.retry import retry
from cleaner.kube.withholding import may_quote_secret, withheld

JSON = "application/json"
ATTEMPTS = 6
BUSY_ATTEMPTS = 12
LONGEST_PAUSE = 30.0
# Seconds for one attempt with its whole answer. The API server itself gives up after 60.
LONGEST_ATTEMPT = 180.0
HANGS_AFTER = 5.0  # An attempt that fails only after this long has hung.
_PIECE = 4 * 2**20
_TIMEOUT = urllib3.Timeout(connect=10, read=70)


@dataclass(frozen=True)
class RequestPolicy:
    """How one user of a connection makes its requests."""

    impersonate: str | None = None
    # Called before every attempt at a write, and raises to stop it. A retry is thus checked like a first attempt.
    before_write: Callable[[], None] | None = None
    attempts: int = ATTEMPTS
    timeout: urllib3.Timeout = _TIMEOUT
    # Its requests affect a Secret, although they name another object.
    affects_secret: bool = False
    deadline: Deadline | None = None  # Ends every attempt and pause.
    hung_attempts: int = ATTEMPTS  # How many of the attempts may hang.
    confined_to: str | None = None  # A request for anything outside this namespace is refused before it is sent.
    shown_in: str | None = None  # It is made for a NamespacedCleaner, so the users of this namespace read its errors.


class Connection:
    def __init__(self, credentials: Credentials) -> None:
        self.credentials = credentials
        self.observe: Callable[[str, int], None] = lambda method, code: None
        self.observe_namespaced: Callable[[str, int], None] = lambda method, code: None
        self.expired_lists: set[tuple[str, str]] = set()  # By path and Accept header. See `Cluster.pages`.
        self.page_sizes = PageSizes()
        self._calm_until = 0.0

    def request(
        self,
        method: str,
        path: str,
        policy: RequestPolicy,
        *,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        accept: str = JSON,
        content_type: str = JSON,
        most_bytes: int | None = None,
    ) -> bytes:
        """`body` is a value, or JSON as bytes. An answer of more than `most_bytes` raises TooLarge."""
        if policy.confined_to:
            check_path(path, policy.confined_to)
        url = f"{path}?{urlencode(query)}" if query else path
        headers = {"Accept": accept, "User-Agent": "cleaner"}
        if body is not None:
            body = body if isinstance(body, bytes) else orjson.dumps(body)
            headers["Content-Type"] = content_type
        if policy.impersonate:
            headers["Impersonate-User"] = policy.impersonate
        last: ApiError | None = None
        asked_pause, reloaded, hung, from_webhook = 0.0, False, 0, False

        def attempt() -> bytes:
            nonlocal last, asked_pause, hung, from_webhook
            self.credentials.refresh()  # Before `before_write`, since a credential plugin can be slow.
            if method != "GET":
                self._wait_out_rate_limit(policy)
                _check_before_write(policy, last)
            if policy.deadline and policy.deadline.left <= 0:
                raise ApiError(0, str(policy.deadline), maybe_done=bool(last and last.maybe_done))
            sent = time.monotonic()
            code, data, asked_pause = self._send_in_time(method, url, headers, body, policy, most_bytes)
            (self.observe_namespaced if policy.shown_in else self.observe)(method, code)
            if 200 <= code < 300:
                if most_bytes is not None and len(data) > most_bytes:
                    raise TooLarge
                return data
            hung += time.monotonic() - sent >= HANGS_AFTER
            from_webhook = b"admission webhook" in data
            lost = method != "GET" and (code == 0 or code >= 500)
            last = _error(code, data, lost or bool(last and last.maybe_done))
            if may_quote_secret(method, path, code, policy.affects_secret):
                last = withheld(last)
            if policy.shown_in:
                last = as_shown_in(policy.shown_in, last, path, policy.impersonate)
            raise last

        def pause(error: CleanerError, number: int) -> float | None:
            nonlocal reloaded
            if last is None or error is not last:
                return None  # `before_write` refused.
            if last.code == 401 and not reloaded:
                reloaded = True
                self.credentials.reload()
                return 0
            if not _worth_repeating(last, number, policy) or (hung >= policy.hung_attempts and last.code != 429):
                return None
            seconds: float = min(LONGEST_PAUSE, asked_pause or 0.05 * 2**number * random.uniform(1, 1.5))
            # Neither one namespace's webhook nor the limit on its ServiceAccount speaks for the server.
            if last.code == 429 and not (from_webhook or policy.confined_to):
                self._calm_until = max(self._calm_until, time.monotonic() + seconds)
            return _within(seconds, policy)

        return retry(attempt, pause)

    def _wait_out_rate_limit(self, policy: RequestPolicy) -> None:
        """After a 429, all writes wait. Single-attempt requests do not, since they renew leases."""
        if policy.attempts > 1 and (wait := self._calm_until - time.monotonic()) > 0:
            time.sleep(_within(wait * random.uniform(1, 1.2), policy))

    def _send_in_time(
        self,
        method: str,
        url: str,
        headers: dict[str, str],
        body: bytes | None,
        policy: RequestPolicy,
        most_bytes: int | None,
    ) -> tuple[int, bytes, float]:
        total = policy.timeout.total
        seconds = 3 * total if isinstance(total, int | float) else LONGEST_ATTEMPT
        with Wait(policy.deadline, seconds) as wait:
            answer = self._send(method, url, headers, body, policy.timeout, most_bytes)
        if not wait.expired:
            return answer
        late = policy.deadline if policy.deadline and policy.deadline.left <= 0 else f"{seconds:.0f}s passed"
        return 0, f"{late} before the API server had answered".encode(), 0

    def _send(
        self,
        method: str,
        url: str,
        headers: dict[str, str],
        body: bytes | None,
        timeout: urllib3.Timeout,
        most_bytes: int | None,
    ) -> tuple[int, bytes, float]:
        credentials = self.credentials
        sent = [*headers.items(), *credentials.headers(impersonating="Impersonate-User" in headers)]
        try:
            if method == "DELETE" and credentials.express.usable and timeout is _TIMEOUT:
                code, data, retry_after = credentials.express.delete(url, sent, body or b"", timeout)
            else:
                answer = credentials.pool.urlopen(
                    method,
                    credentials.server + url,
                    body=body,
                    headers=urllib3.HTTPHeaderDict([*sent, ("Accept-Encoding", credentials.accept_encoding)]),
                    timeout=timeout,
                    retries=False,
                    redirect=False,
                    preload_content=most_bytes is None,
                )
                data = answer.data if most_bytes is None else _read_up_to(answer, most_bytes + 1)
                code, retry_after = answer.status, answer.headers.get("Retry-After", "")
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = error.__cause__ or error
            return 0, f"no answer from the API server at {urlsplit(credentials.server).netloc}: {cause}".encode(), 0
        return code, data, float(retry_after) if retry_after.isdecimal() else 0


def _within(seconds: float, policy: RequestPolicy) -> float:
    return max(0, min(seconds, policy.deadline.left)) if policy.deadline else seconds


def _read_up_to(answer: urllib3.BaseHTTPResponse, count: int) -> bytes:
    """Counts the bytes after decompression. If there are more, the connection is closed, and they are never read."""
    pieces, size = [], 0
    while size < count and (piece := answer.read(min(_PIECE, count - size))):
        pieces.append(piece)
        size += len(piece)
    if size >= count:
        answer.close()
    answer.release_conn()
    return b"".join(pieces)


def _check_before_write(policy: RequestPolicy, last: ApiError | None) -> None:
    try:
        if policy.before_write:
            policy.before_write()
    except CleanerError as refusal:
        raise refusal from last  # `in_doubt` follows this cause.


def _error(code: int, data: bytes, maybe_done: bool) -> ApiError:
    with suppress(ValueError, KeyError, TypeError):
        status = orjson.loads(data)
        return ApiError(code, str(status["message"]), status, maybe_done=maybe_done)
    text = data[:300].decode(errors="replace").strip()
    return ApiError(code, f"HTTP {code}: {text}" if code else text, maybe_done=maybe_done)


def _worth_repeating(error: ApiError, attempt: int, policy: RequestPolicy) -> bool:
    if policy.attempts == 1 or any(cause.get("reason") == "DisruptionBudget" for cause in error.causes):
        return False
    if policy.deadline and policy.deadline.left <= 0:
        return False
    if error.code == 429:
        return attempt < BUSY_ATTEMPTS
    return (error.code == 0 or error.code in TRANSIENT_CODES) and attempt < policy.attempts

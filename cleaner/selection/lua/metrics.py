"""Runs `metricQueries` as instant queries to Prometheus. A query that returns no number fails the run."""

import base64
import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import unquote, urlencode

import orjson
import urllib3

from cleaner.allowed_hosts import AllowedHosts
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj
from cleaner.api.resource_selector import MetricQuery, MetricSource
from cleaner.api.text import plain
from cleaner.kube.deadline import Deadline, TooSlow, Wait
from cleaner.kube.source import secret_values
from cleaner.kube.transport import breakable
from cleaner.redaction import Redactor
from cleaner.selection.rule import Reading

TIMEOUT_SECONDS = 30  # For one query in all, with its retries and redirects.
MAX_ANSWER_BYTES = 4 << 20
_RETRIES = urllib3.Retry(connect=2, read=0, redirect=3, other=0, backoff_factor=0.2, respect_retry_after_header=False)


class _Unavailable(CleanerError):
    transient = True


class _CheckedPools(urllib3.PoolManager):
    """urllib3 asks here for each connection, also for the one that a redirect leads to."""

    def __init__(self, hosts: AllowedHosts, headers: dict[str, str]) -> None:
        super().__init__(headers=headers, timeout=TIMEOUT_SECONDS, retries=_RETRIES)
        self._hosts = hosts

    def connection_from_context(self, request_context: dict[str, Any]) -> urllib3.HTTPConnectionPool:
        self._hosts.check(request_context["host"], request_context["port"], "metricSource.url or its redirect")
        return super().connection_from_context(request_context)


def check_host(source: MetricSource, hosts: AllowedHosts) -> None:
    url = _url(source)
    hosts.check(url.host or "", url.port or (443 if url.scheme == "https" else 80), "it")


def _url(source: MetricSource) -> urllib3.util.Url:
    try:
        return urllib3.util.parse_url(f"{source.url.rstrip('/')}/{source.path.lstrip('/')}")
    except ValueError:
        raise CleanerError("metricSource.url is not an address; write it as http://prometheus.ops:9090") from None


def read_metrics(source: MetricSource, queries: Sequence[MetricQuery], reading: Reading) -> dict[str, float]:
    url = _url(source)
    authorization, hidden = _credentials(source, url.auth, reading)
    address, metrics = url._replace(auth=None).url + ("&" if url.query else "?"), {}
    headers = {"User-Agent": "cleaner"} | ({"Authorization": authorization} if authorization else {})
    with breakable(_CheckedPools(reading.hosts, headers)) as pool:
        for query in queries:
            try:
                answer = _in_time(pool, address + urlencode({"query": query.query}), reading.deadline)
                metrics[query.name] = _number(answer)
            except CleanerError as error:
                # A proxy's refusal may repeat what it was sent.
                words = Redactor(hidden, shortest=1).hide(str(error))
                kind = _Unavailable if error.transient and not isinstance(error, TooSlow) else type(error)
                raise kind(plain(f"metricQueries: {query.name}: {words}", 500)) from None
    return metrics


def _credentials(source: MetricSource, in_url: str | None, reading: Reading) -> tuple[str | None, list[str]]:
    """The Authorization header, and what no message may show."""
    if ref := source.secret_ref:
        values = secret_values(reading.source, ref.namespace, ref.name)
        where = f"metricSource.secretRef: the Secret {ref.namespace}/{ref.name}"
        if token := values.get("token", "").strip():
            if not (token.isascii() and token.isprintable()):
                raise CleanerError(f"{where} has a token that is not one line of ASCII")
            return f"Bearer {token}", [token]
        if not {"username", "password"} <= values.keys():
            raise CleanerError(f"{where} needs the key token, or the keys username and password")
        user, password = values["username"], values["password"]
    elif in_url:
        user, _, password = map(unquote, in_url.partition(":"))
    else:
        return None, []
    encoded = base64.b64encode(f"{user}:{password}".encode()).decode()
    return f"Basic {encoded}", [encoded, password, user]


def _in_time(pool: urllib3.PoolManager, url: str, deadline: Deadline) -> Obj:
    limit = deadline if deadline.left <= TIMEOUT_SECONDS else Deadline(TIMEOUT_SECONDS)
    try:
        return limit.wait_for(partial(_answer, pool, url, limit))  # Connecting cannot be broken off.
    except CleanerError as error:
        if limit is deadline or not (limit.passed and error.transient):
            raise
        raise TooSlow(f"no whole answer from metricSource.url within {TIMEOUT_SECONDS}s") from None


def _answer(pool: urllib3.PoolManager, url: str, deadline: Deadline) -> Obj:
    try:
        with Wait(deadline), pool.request("GET", url, preload_content=False) as response:
            status, body = response.status, response.read(MAX_ANSWER_BYTES + 1)
    except (urllib3.exceptions.HTTPError, OSError) as error:
        deadline.check()
        raise _Unavailable(f"no answer from metricSource.url: {getattr(error, 'reason', error)}") from None
    deadline.check()
    if len(body) > MAX_ANSWER_BYTES:
        raise CleanerError(f"the answer is larger than {MAX_ANSWER_BYTES >> 20} MiB; aggregate, as with sum()")
    answer: Obj = {}
    with suppress(ValueError, TypeError):
        answer = dict(orjson.loads(body))
    if status != 200 or answer.get("status") != "success":
        said = answer.get("error") or "not a query result; check metricSource's url, path and secretRef"
        raise (_Unavailable if status >= 500 or status == 429 else CleanerError)(f"HTTP {status}: {said}")
    return answer


def _number(answer: Obj) -> float:
    try:
        kind, result = answer["data"]["resultType"], answer["data"]["result"]
        if kind not in ("scalar", "vector"):
            raise CleanerError(f"the query gives a {kind}; it must give a scalar or exactly one series")
        if kind == "vector" and len(result) != 1:
            fix = "aggregate them, as with sum()" if result else "if no data means zero, end it with: or vector(0)"
            raise CleanerError(f"the query gives {len(result) or 'no'} series, and must give exactly one; {fix}")
        value = float(result[1] if kind == "scalar" else result[0]["value"][1])
    except (LookupError, TypeError, ValueError):
        raise CleanerError("the answer holds no number") from None
    if math.isnan(value):
        raise CleanerError("the query gives NaN, which a script cannot compare; look for a division by zero")
    return value

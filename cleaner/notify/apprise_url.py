"""Sends the Apprise notification type, which reaches any service that the apprise library has a URL for."""

import logging
import os
import re
from contextvars import ContextVar
from functools import partial
from typing import Any

import apprise
from apprise.conversion.format import text_to_markdown
from apprise.plugins import N_MGR, url_to_dict
from apprise.utils.parse import parse_urls

from cleaner.allowed_hosts import HostNotAllowed
from cleaner.notify.apprise_hosts import ADDRESSES, host_and_port
from cleaner.notify.attempts import Deadline, Send, Undelivered, persist_in_turn
from cleaner.notify.markup import inert
from cleaner.notify.message import compose
from cleaner.notify.news import News
from cleaner.notify.secret import Settings

KEY = "APPRISE_URL"
MAX_URLS = 10
MAX_CHARACTERS = 8000
RATE_LIMIT_PAUSE = 10.0  # apprise does not pass Retry-After on.
# A user who can write a Secret must not gain access to the operator's machine: its log, devices, programs or files.
_LOCAL_PLUGINS = {"blink1", "dbus", "deltachat", "glib", "gnome", "macosx", "syslog", "windows"}
_FILE_OPTIONS = {"keyfile", "subfile", "pgpkey", "pgppub", "pgpprv"}
_TEMPLATE_IS_A_FILE = {"discord", "guilded", "slack", "telegram", "workflows"}

_statuses = ContextVar[list[str] | None]("statuses", default=None)  # Set while this thread is in apprise.


def _outside_apprise(record: logging.LogRecord) -> bool:
    """Drops log lines made inside apprise, since they can hold credentials. Only HTTP error codes are recorded."""
    statuses = _statuses.get()
    if statuses is not None and record.name == "apprise" and record.levelno >= logging.WARNING:
        statuses += re.findall(r"error=(\d{3})\b", record.getMessage())
    return statuses is None


logging.getLogger("apprise").addFilter(_outside_apprise)
logging.getLogger("apprise").setLevel(logging.WARNING)  # However quiet the process is, the filter must see refusals.
# The Kubernetes client uses urllib3 too, so its logs are filtered and not turned off.
for _name in ("connection", "connectionpool", "poolmanager", "response", "util.retry"):
    logging.getLogger(f"urllib3.{_name}").addFilter(_outside_apprise)
for _name in ("oauthlib", "requests_oauthlib"):
    logging.getLogger(_name).setLevel(logging.WARNING)


def by_apprise(news: News, settings: Settings) -> Send:
    outside = _statuses.set([])
    try:
        urls = parse_urls(settings.required(KEY))  # type: ignore[no-untyped-call]
        if not 0 < len(urls) <= MAX_URLS:
            raise settings.wrong(KEY, f"must hold from 1 to {MAX_URLS} URLs")
        return partial(_send_all, [_service(url, settings) for url in urls], " ".join(urls), news)
    finally:
        _statuses.reset(outside)


def _send_all(waiting: list[Any], destination: str, news: News, deadline: Deadline) -> frozenset[str]:
    """Only what every service was told counts as named."""
    messages = {id(service): compose(news, partial(_fits, service, news)) for service in waiting}

    def attempt() -> None:
        results = ((service, _send(service, news, messages[id(service)], deadline)) for service in waiting)
        failures = [(service, failure) for service, failure in results if failure]
        waiting[:] = [service for service, _ in failures]
        if failures:
            raise max((failure for _, failure in failures), key=lambda failure: failure.retry_after)

    persist_in_turn(attempt, deadline, destination)
    return frozenset.intersection(*(message.named for message in messages.values()))


def _service(url: str, settings: Settings) -> Any:
    unknown = settings.wrong(KEY, "is not a URL that apprise can use; its documentation has each service's form")
    scheme = url.partition("://")[0].lower()
    if scheme in N_MGR and _plugin(scheme) in _LOCAL_PLUGINS:
        raise settings.wrong(KEY, "would act on the machine that runs the Cleaner; name a service on the network")
    if not (parsed := url_to_dict(url)):  # type: ignore[no-untyped-call]
        raise unknown
    plugin = _plugin(parsed["schema"])
    if settings.hosts.limited and plugin not in ADDRESSES:
        fix = "use another service or notification type"
        raise HostNotAllowed(f"{settings.naming(KEY)} names a service that --allow-host cannot check; {fix}")
    files = _FILE_OPTIONS | ({"template"} if plugin in _TEMPLATE_IS_A_FILE else set())
    if named := files & set(parsed.get("qsd") or ()):
        raise settings.wrong(KEY, f"would read a file on the machine that runs the Cleaner; remove {min(named)}")
    # Without a timeout of its own apprise stays in this thread, and shares no pool with a delivery that hangs.
    asset = apprise.AppriseAsset(async_mode=False, service_timeout=0, pgp_autogen=False, pem_autogen=False)
    service: Any = apprise.Apprise.instantiate(parsed, asset=asset)
    if service is None:
        raise unknown
    if settings.hosts.limited:
        try:
            settings.check_host(KEY, *host_and_port(plugin, service))
        except ValueError:
            raise unknown from None
    service.redirects, service.overflow_mode = False, apprise.OverflowMode.TRUNCATE
    if service.verify_certificate:  # requests does not read SSL_CERT_FILE by itself.
        service.verify_certificate = os.environ.get("SSL_CERT_FILE") or True
    return service


def _plugin(scheme: str) -> str:
    return str(N_MGR[scheme].__module__.removeprefix("apprise.plugins.").partition(".")[0])


def _fits(service: Any, news: News, text: str) -> bool:
    escaped = text_to_markdown(inert(text, news.link))  # type: ignore[no-untyped-call]
    too_many_lines = 0 < service.body_max_line_count <= text.count("\n")
    return len(escaped) <= min(service.body_maxlen, MAX_CHARACTERS) and not too_many_lines


def _send(service: Any, news: News, text: str, deadline: Deadline) -> Undelivered | None:
    service.socket_read_timeout = min(service.socket_read_timeout, deadline.timeout())
    title, _, body = inert(text, news.link).partition("\n")
    kind = apprise.NotifyType.FAILURE if news.failure else apprise.NotifyType.INFO
    statuses: list[str] = []
    _statuses.set(statuses)
    with apprise.Apprise(service).notify(body or title, title, kind, apprise.NotifyFormat.TEXT) as result:
        if result:
            return None
    problem = f"apprise could not deliver to {service.service_name}" + (f": HTTP {statuses[0]}" if statuses else "")
    return Undelivered(problem, transient=True, retry_after=RATE_LIMIT_PAUSE if "429" in statuses else 0)

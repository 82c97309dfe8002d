"""Says which host an apprise service connects to, for `--allow-host`.

The host in an apprise URL is often a token or a channel, and each plugin builds its real address in its own way. So
only the plugins in this table can be checked. A test compares each row with the request that the plugin makes.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from urllib3.util import parse_url


def _own_server(service: Any) -> str:
    return f"{'https' if service.secure else 'http'}://{service.host}" + (f":{service.port}" if service.port else "")


def _fixed(service: Any) -> str:
    return str(service.notify_url)


def _by_region(table: str) -> Callable[[Any], str]:
    return lambda service: getattr(import_module(service.__module__), table)[service.region_name]


# By the plugin's module.
ADDRESSES: dict[str, Callable[[Any], str]] = {
    "apprise_api": _own_server,
    "custom_form": _own_server,
    "custom_json": _own_server,
    "custom_xml": _own_server,
    "discord": _fixed,
    "google_chat": _fixed,
    "gotify": _own_server,
    "mattermost": _own_server,
    "ntfy": lambda service: service.cloud_notify_url if service.mode == "cloud" else _own_server(service),
    "opsgenie": _by_region("OPSGENIE_API_LOOKUP"),
    "pagerduty": _by_region("PAGERDUTY_API_LOOKUP"),
    "pushover": _fixed,
    "rocketchat": _own_server,
}


def host_and_port(plugin: str, service: Any) -> tuple[str, int]:
    """Parses with urllib3, as requests does. Raises ValueError."""
    url = parse_url(ADDRESSES[plugin](service))
    return url.host or "", url.port or (443 if url.scheme == "https" else 80)

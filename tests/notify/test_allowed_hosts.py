"""Tests which host each notification is checked for. No request leaves the process."""

import pytest
import requests
from urllib3.util import parse_url

from cleaner.allowed_hosts import AllowedHosts, HostNotAllowed
from cleaner.notify.apprise_hosts import ADDRESSES
from cleaner.notify.attempts import Deadline, Undelivered
from cleaner.notify.delivery import SENDERS
from cleaner.notify.secret import Settings
from tests.notify.samples import entry, news

APPRISE_URLS = {
    "apprise_api": ["apprises://own.test/path/token"],
    "custom_form": ["form://own.test"],
    "custom_json": ["jsons://ann:pw@own.test:8443/@a", "json://[2001:db8::1]:81"],
    "custom_xml": ["xml://own.test:81"],
    "discord": [f"discord://{'1' * 24}/{'t' * 64}"],
    "google_chat": ["gchat://space/key/token"],
    "gotify": ["gotifys://own.test/token", "gotify://own.test:81/@path/token"],
    "mattermost": ["mmosts://own.test/token", "mmost://own.test:8065/@path/token"],
    "ntfy": ["ntfy://topic", "ntfys://own.test/topic", "ntfy://own.test/topic?mode=cloud"],
    "opsgenie": ["opsgenie://key?action=new", "opsgenie://key?action=new&region=eu"],
    "pagerduty": ["pagerduty://route@key", "pagerduty://route@key?region=eu"],
    "pushover": [f"pover://{'u' * 30}@{'t' * 30}"],
    "rocketchat": ["rockets://ann:pw@own.test/#room"],
}


def prepare(type, values, *hosts):
    return SENDERS[type](news(entry("old")), Settings("ops/to", values, AllowedHosts.parse(hosts)))


@pytest.mark.parametrize("url", [url for plugin in ADDRESSES for url in APPRISE_URLS[plugin]])
def test_apprise_is_checked_for_the_host_that_its_plugin_asks(url, monkeypatch):
    asked = set()

    def note(adapter, request, **_):
        address = parse_url(request.url)
        asked.add(f"{address.host}:{address.port or {'http': 80, 'https': 443}[address.scheme]}")
        raise requests.ConnectionError

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", note)
    monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_, **__: None)
    with pytest.raises(Undelivered):
        prepare("Apprise", {"APPRISE_URL": url})(Deadline(5))
    (host,) = asked
    prepare("Apprise", {"APPRISE_URL": url}, host)
    with pytest.raises(HostNotAllowed):
        prepare("Apprise", {"APPRISE_URL": url}, f"{host.rpartition(':')[0]}:1")


def test_apprise_service_whose_hosts_are_not_known_is_refused():
    with pytest.raises(HostNotAllowed, match="cannot check"):
        prepare("Apprise", {"APPRISE_URL": "mailto://ann:pw@own.test?smtp=other.test"}, "own.test")


@pytest.mark.parametrize(
    ("type", "channel", "host"),
    [
        ("Slack", "CHANNEL", "slack.com"),
        ("Webex", "ROOM", "webexapis.com"),
        ("Discord", "CHANNEL", "discord.com"),
        ("Telegram", "CHAT", "api.telegram.org"),
    ],
)
def test_chats_fixed_host_must_be_listed(type, channel, host):
    values = {f"{type.upper()}_TOKEN": "t", f"{type.upper()}_{channel}_ID": "c"}
    prepare(type, values, f"{host}:443")
    with pytest.raises(HostNotAllowed, match=host):
        prepare(type, values, "own.test")

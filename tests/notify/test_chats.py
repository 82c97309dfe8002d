"""Tests the Slack, Webex, Discord, Telegram and Teams notification types."""

import json
from dataclasses import dataclass

import pytest

from cleaner.allowed_hosts import AllowedHosts
from cleaner.notify import chats
from cleaner.notify.secret import Settings
from tests.notify.samples import HOSTILE, crowd, entry, news

TOKEN = "123456:s3cr3t-t0ken"


def utf16(text):
    return len(text.encode("utf-16-le")) // 2


def card_text(payload):
    return "\n".join(run["text"] for block in payload["attachments"][0]["content"]["body"] for run in block["inlines"])


@dataclass
class Chat:
    values: dict
    url_key: str
    text: object
    size: object
    limit: int


CHATS = {
    "Slack": Chat({"SLACK_TOKEN": TOKEN, "SLACK_CHANNEL_ID": "C42"}, "SLACK_API_URL", lambda p: p["text"], utf16, 4000),
    "Webex": Chat(
        {"WEBEX_TOKEN": TOKEN, "WEBEX_ROOM_ID": "R42"},
        "WEBEX_API_URL",
        lambda p: p["text"],
        lambda text: len(text.encode()),
        7439,
    ),
    "Discord": Chat(
        {"DISCORD_TOKEN": TOKEN, "DISCORD_CHANNEL_ID": "42"}, "DISCORD_API_URL", lambda p: p["content"], utf16, 2000
    ),
    "Telegram": Chat(
        {"TELEGRAM_TOKEN": TOKEN, "TELEGRAM_CHAT_ID": "42"}, "TELEGRAM_API_URL", lambda p: p["text"], utf16, 4096
    ),
    "Teams": Chat({}, "TEAMS_WEBHOOK_URL", card_text, None, 14_000),
}


@pytest.fixture
def tell(send, service):
    def tell(type, *entries, **more):
        return send(type, CHATS[type].values | {CHATS[type].url_key: f"{service.url}/base\n"}, *entries, **more)

    return tell


def test_slack_gets_text_that_it_does_not_parse(tell, service):
    assert tell("Slack", entry("a&b", days=1)) is None
    [request] = service.requests
    assert (request.path, request.headers["Authorization"]) == ("/base/chat.postMessage", f"Bearer {TOKEN}")
    assert request.headers["Content-Type"] == "application/json; charset=utf-8"
    payload = request.json
    assert "shop/a&amp;b" in payload.pop("text")
    switches = {"mrkdwn": False, "link_names": False, "unfurl_links": False, "unfurl_media": False}
    assert payload == {"channel": "C42", "parse": "none", **switches}


def test_webex_gets_text_and_no_markdown(tell, service):
    assert tell("Webex") is None
    [request] = service.requests
    assert (request.path, request.headers["Authorization"]) == ("/base/messages", f"Bearer {TOKEN}")
    assert (set(request.json), request.json["roomId"]) == ({"roomId", "text"}, "R42")


def test_discord_gets_one_code_block_from_a_bot_with_mentions_off(tell, service):
    assert tell("Discord", entry("a", days=1, message=HOSTILE)) is None
    [request] = service.requests
    assert (request.path, request.headers["Authorization"]) == ("/base/channels/42/messages", f"Bot {TOKEN}")
    assert request.headers["User-Agent"].startswith("DiscordBot (")
    assert request.json["allowed_mentions"] == {"parse": []}
    content = request.json["content"]
    assert (content[:4], content[-4:], content.count("`")) == ("```\n", "\n```", 6)
    assert len(request.json["nonce"]) <= 25


def test_telegram_gets_text_that_is_preformatted_to_its_last_utf16_unit(tell, service):
    assert tell("Telegram", entry("a", days=1, message="\U0001f9f9")) is None
    [request] = service.requests
    assert (request.path, request.json["chat_id"]) == (f"/base/bot{TOKEN}/sendMessage", "42")
    assert request.json["entities"] == [{"type": "pre", "offset": 0, "length": len(request.json["text"]) + 1}]
    assert "parse_mode" not in request.json


def test_teams_gets_an_adaptive_card_without_markdown_elements(tell, service):
    service.usual = (202, "", {})
    assert tell("Teams") is None
    [request] = service.requests
    [attachment] = request.json["attachments"]
    assert (request.json["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    assert attachment["content"]["type"] == "AdaptiveCard"
    assert {block["type"] for block in attachment["content"]["body"]} == {"RichTextBlock"}


@pytest.mark.parametrize(
    ("type", "url"),
    [
        ("Slack", "https://slack.com/api/chat.postMessage"),
        ("Webex", "https://webexapis.com/v1/messages"),
        ("Discord", "https://discord.com/api/v10/channels/42/messages"),
        ("Telegram", f"https://api.telegram.org/bot{TOKEN}/sendMessage"),
    ],
)
def test_k8s_cleaners_keys_are_enough_to_address_a_message(type, url):
    """The request is only built."""
    assert (
        getattr(chats, type.lower())(news(entry("a")), Settings("ops/chat", CHATS[type].values, AllowedHosts())).url
        == url
    )


@pytest.mark.parametrize("type", CHATS)
def test_large_report_is_one_message_within_the_limit(type, tell, service):
    assert tell(type, *crowd()) is None
    [request], chat = service.requests, CHATS[type]
    text = chat.text(request.json)
    assert chat.limit * 0.7 < (chat.size(text) if chat.size else len(request.body)) <= chat.limit
    assert "shop/cm-0 at 2027-03-03T03:00:00Z" in text
    assert "cleaner keep configmap/" in text


@pytest.mark.parametrize("type", CHATS)
def test_names_messages_and_failures_become_no_mention_or_link(type, tell, service):
    assert tell(type, entry(HOSTILE, "Failed", message=HOSTILE, reason=HOSTILE), failure=HOSTILE) is None
    sent = json.dumps(service.requests[0].json, ensure_ascii=False)
    assert sent.count("everyone") == 4
    assert [live for live in ("@everyone", "<!", "<@", "<at>", "](", "://evil", "{{") if live in sent] == []


@pytest.mark.parametrize(
    ("type", "answer"),
    [
        ("Slack", (429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "2"})),
        ("Webex", (429, {}, {"Retry-After": "2"})),
        ("Discord", (429, {"message": "You are being rate limited.", "retry_after": 2.0}, {})),
        ("Telegram", (429, {"ok": False, "parameters": {"retry_after": 2}}, {})),
    ],
)
def test_retry_waits_as_long_as_the_service_asks(type, answer, tell, service):
    service.answers = [answer]
    assert tell(type) is None
    first, second = service.requests
    assert second.time - first.time >= 2
    assert first.body == second.body


@pytest.mark.parametrize("error", ["internal_error", "fatal_error", "service_unavailable", "request_timeout"])
def test_slacks_passing_error_inside_a_200_is_retried(tell, service, error):
    service.answers = [(200, {"ok": False, "error": error}, {})]
    assert tell("Slack") is None
    assert len(service.requests) == 2


def test_teams_rate_limit_inside_a_200_is_retried(tell, service):
    words = (
        "Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error 429 with ContextId"
    )
    service.answers = [(200, words, {})]
    assert tell("Teams") is None
    assert len(service.requests) == 2


@pytest.mark.parametrize(
    ("type", "answer", "words"),
    [
        ("Slack", (200, {"ok": False, "error": "channel_not_found"}, {}), "channel_not_found"),
        ("Slack", (200, "<html>", {}), "not Slack's"),
        ("Webex", (401, {"message": f"bad token {TOKEN}"}, {}), "HTTP 401: bad token <redacted>"),
        ("Discord", (403, {"message": "Missing Access"}, {}), "HTTP 403: Missing Access"),
        ("Telegram", (404, {"description": "no /bot123456%3As3cr3t-t0ken/"}, {}), "no /bot<redacted>/"),
        ("Teams", (200, "Microsoft Teams endpoint returned HTTP error 413", {}), "HTTP error 413"),
    ],
)
def test_refusal_is_told_without_credentials_and_not_retried(type, answer, words, tell, service):
    service.usual = answer
    assert words in tell(type)
    assert len(service.requests) == 1

"""Builds the requests for Slack, Webex, Discord, Teams and Telegram, and reads their errors.

apprise is not used for these five. It reaches Discord only by webhook, not with a bot token; it turns `<at>` in a Teams
text into a mention; its hosts are fixed; and it reports neither why a service refused nor how long to wait.
"""

import html
import re
import secrets
from importlib.metadata import version
from urllib.parse import quote

import orjson

from cleaner.api.objects import Obj
from cleaner.notify.markup import defused
from cleaner.notify.message import compose
from cleaner.notify.news import News
from cleaner.notify.post import Answer, Post, Receipt
from cleaner.notify.secret import Settings

SLACK_CHARACTERS = 4000
WEBEX_BYTES = 7439
DISCORD_CHARACTERS = 2000
TELEGRAM_CHARACTERS = 4096
TEAMS_BYTES = 13_000  # The limit is 28 KB, but Teams may count the request in UTF-16.
_SUPPRESS_EMBEDS = 1 << 2
_SLACK_TRANSIENT = {"ratelimited": 429, "rate_limited": 429, "request_timeout": 408}
_SLACK_TRANSIENT |= dict.fromkeys(("internal_error", "fatal_error", "service_unavailable"), 503)


def slack(news: News, settings: Settings) -> Post:
    def render(text: str) -> str:
        return html.escape(defused(text, news.link), quote=False)

    def read(answer: Answer) -> Receipt:
        error = answer.json.get("error")
        if answer.status != 200 or answer.json.get("ok"):
            return Receipt(answer.status, error)
        return Receipt(_SLACK_TRANSIENT.get(str(error), 400), error or "the answer is not Slack's")

    headers, channel = settings.bearer("SLACK_TOKEN"), settings.required("SLACK_CHANNEL_ID")
    message = compose(news, lambda text: _units(render(text)) <= SLACK_CHARACTERS)
    payload = {"channel": channel, "text": render(message), "parse": "none"}
    switches = dict.fromkeys(("mrkdwn", "link_names", "unfurl_links", "unfurl_media"), False)
    url = _address(settings, "SLACK_API_URL", "https://slack.com/api", "chat.postMessage")
    return Post(url, {**payload, **switches}, headers, read, channel, spacing=1, named=message.named)


def webex(news: News, settings: Settings) -> Post:
    """Webex looks for mentions and markup in `markdown`, not in `text`."""
    headers, room = settings.bearer("WEBEX_TOKEN"), settings.required("WEBEX_ROOM_ID")
    message = compose(news, lambda text: len(defused(text, news.link).encode()) <= WEBEX_BYTES)
    url = _address(settings, "WEBEX_API_URL", "https://webexapis.com/v1", "messages")
    return Post(
        url,
        {"roomId": room, "text": defused(message, news.link)},
        headers,
        lambda answer: Receipt(answer.status, answer.json.get("message")),
        spacing=0.2,
        named=message.named,
    )


def discord(news: News, settings: Settings) -> Post:
    """Discord always renders markdown, except in a code block, which only backticks can end."""

    def render(text: str) -> str:
        return "```\n" + defused(text, news.link).replace("`", "'") + "\n```"

    def read(answer: Answer) -> Receipt:
        return Receipt(answer.status, answer.json.get("message"), answer.json.get("retry_after"))

    headers = {
        "Authorization": f"Bot {settings.token('DISCORD_TOKEN')}",
        "User-Agent": f"DiscordBot (cleaner, {version('cleaner-operator')})",
    }
    message = compose(news, lambda text: _units(render(text)) <= DISCORD_CHARACTERS)
    payload = {
        "content": render(message),
        "allowed_mentions": {"parse": []},
        "flags": _SUPPRESS_EMBEDS,
        "nonce": secrets.token_hex(12),  # With it, a retry after a lost answer does not post twice.
        "enforce_nonce": True,
    }
    path = f"channels/{quote(settings.token('DISCORD_CHANNEL_ID'), safe='')}/messages"
    url = _address(settings, "DISCORD_API_URL", "https://discord.com/api/v10", path)
    return Post(url, payload, headers, read, spacing=1, named=message.named)


def telegram(news: News, settings: Settings) -> Post:
    """Even without a parse_mode Telegram finds mentions, commands and links, except in preformatted text."""

    def read(answer: Answer) -> Receipt:
        parameters = answer.json.get("parameters")
        wait = parameters.get("retry_after") if isinstance(parameters, dict) else None
        status = 400 if answer.status == 200 and not answer.json.get("ok") else answer.status
        return Receipt(status, answer.json.get("description"), wait)

    token, chat = settings.token("TELEGRAM_TOKEN"), settings.required("TELEGRAM_CHAT_ID")
    message = compose(news, lambda text: _units(defused(text, news.link)) <= TELEGRAM_CHARACTERS)
    text = defused(message, news.link)
    payload = {
        "chat_id": chat,
        "text": text,
        "entities": [{"type": "pre", "offset": 0, "length": _units(text)}],
        "link_preview_options": {"is_disabled": True},
    }
    url = _address(settings, "TELEGRAM_API_URL", "https://api.telegram.org", f"bot{quote(token, safe=':')}/sendMessage")
    spacing = 3 if chat.startswith(("-", "@")) else 1  # Groups: 20 a minute.
    return Post(url, payload, {}, read, chat, spacing=spacing, named=message.named)


def teams(news: News, settings: Settings) -> Post:
    def read(answer: Answer) -> Receipt:
        if hidden := re.search(r"endpoint returned HTTP error (\d{3})", answer.text):
            return Receipt(int(hidden[1]), hidden[0])
        if answer.text.startswith("Webhook message delivery failed"):
            return Receipt(max(400, answer.status), answer.text)
        error = answer.json.get("error")
        return Receipt(answer.status, error.get("code") if isinstance(error, dict) else None)

    url = settings.url("TEAMS_WEBHOOK_URL")
    text = compose(news, lambda text: len(orjson.dumps(_card(text, news.link))) <= TEAMS_BYTES)
    return Post(url, _card(text, news.link), read=read, spacing=0.25, named=text.named)


def _card(text: str, link: str | None) -> Obj:
    """A TextBlock renders markdown, and a TextRun does not."""
    body: list[Obj] = []
    for paragraph in defused(text, link).split("\n\n"):
        for number, line in enumerate(paragraph.split("\n")):
            run = {"type": "TextRun", "text": line} | ({"weight": "Bolder"} if number == 0 else {})
            body.append({"type": "RichTextBlock", "spacing": "None" if number else "Medium", "inlines": [run]})
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": body,
        "msteams": {"width": "Full"},
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def _address(settings: Settings, key: str, default: str, path: str) -> str:
    return f"{settings.url(key, default).rstrip('/')}/{path}"


def _units(text: str) -> int:
    """The length in UTF-16, which is never less than any service's count of characters."""
    return len(text.encode("utf-16-le")) // 2

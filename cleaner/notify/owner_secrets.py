"""Fills in what an owner's Secret leaves out from the shared one."""

from typing import NamedTuple

from cleaner.api.cleaner import NotificationType
from cleaner.api.errors import CleanerError


class Keys(NamedTuple):
    address: tuple[str, ...]
    credentials: tuple[str, ...] = ()
    recipient: tuple[str, ...] = ()


KEYS: dict[NotificationType, Keys] = {
    "Slack": Keys(("SLACK_API_URL",), ("SLACK_TOKEN",), ("SLACK_CHANNEL_ID",)),
    "Webex": Keys(("WEBEX_API_URL",), ("WEBEX_TOKEN",), ("WEBEX_ROOM_ID",)),
    "Discord": Keys(("DISCORD_API_URL",), ("DISCORD_TOKEN",), ("DISCORD_CHANNEL_ID",)),
    "Telegram": Keys(("TELEGRAM_API_URL",), ("TELEGRAM_TOKEN",), ("TELEGRAM_CHAT_ID",)),
    "Teams": Keys(("TEAMS_WEBHOOK_URL",)),
    "SMTP": Keys(("SMTP_HOST", "SMTP_PORT"), ("SMTP_USERNAME", "SMTP_PASSWORD"), ("SMTP_RECIPIENTS",)),
    "Webhook": Keys(("WEBHOOK_URL",), ("WEBHOOK_TOKEN",)),
    "Apprise": Keys(("APPRISE_URL",)),
}


def inherited(kind: NotificationType, secret: str, own: dict[str, str], shared: dict[str, str]) -> dict[str, str]:
    """The shared credentials are never sent to an address that an owner's Secret has chosen."""
    keys = KEYS[kind]
    # With a misspelt key, the message would go to the shared channel and pass for the owner's own.
    if own.keys().isdisjoint((*keys.address, *keys.credentials, *keys.recipient)):
        raise CleanerError(f"the Secret {secret} has no {(keys.recipient or keys.address)[0]}; add it")
    withheld = () if own.keys().isdisjoint(keys.address) else keys.credentials
    return {key: value for key, value in shared.items() if key not in withheld} | own

"""Sends a run's notifications: chat messages, mail, webhooks and Events."""

from cleaner.notify.delivery import deliver

__all__ = ["deliver"]

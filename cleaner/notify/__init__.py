"""Sends a run's notifications: chat messages, mail, webhooks and Events."""

from cleaner.notify.delivery import check_hosts, deliver

__all__ = ["check_hosts", "deliver"]

"""Sends a run's notifications: chat messages, mail, webhooks and Events.

It imports nothing here, since most runs send nothing and `delivery` is slow to import.
"""

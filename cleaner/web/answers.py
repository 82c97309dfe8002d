"""Answers a form with a message and a redirect, so that reloading the page sends nothing again."""

import logging

from flask import flash, redirect
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import Conflict

BOTH = ["GET", "POST"]
log = logging.getLogger(__name__)


class TooLate(Conflict):
    """Unlike other conflicts, it can be found only after the change was written."""


def done(words: str, address: str) -> ResponseReturnValue:
    log.info("%s", words)
    flash(words, "good")
    return redirect(address, 303)


def unchanged(words: str, address: str) -> ResponseReturnValue:
    """For a request that had nothing left to do, and so is not logged as a change."""
    flash(words, "idle")
    return redirect(address, 303)

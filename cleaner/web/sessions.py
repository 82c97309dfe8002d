"""Begins and ends sessions.

A session is a signed cookie with a random name and the time of sign-in, so every process that has the token accepts it.
Only sign-outs are remembered: in memory, and as empty files for other processes that use the same temporary folder.
"""

import logging
import os
import secrets
import stat
import tempfile
import threading
from contextlib import suppress
from datetime import datetime, timedelta
from hashlib import sha256
from math import inf
from pathlib import Path

from flask import session

SIGNED_IN_FOR = timedelta(hours=12)
MOST_SIGN_OUTS = 10_000
log = logging.getLogger(__name__)


class Sessions:
    def __init__(self) -> None:
        self._lock, self._folder = threading.Lock(), _private_folder()
        self._ended: dict[str, float] = {}  # Each with its time of sign-in.
        self._ended_up_to = -inf

    def begin(self, now: datetime) -> None:
        session.clear()
        session.update(id=secrets.token_hex(16), since=now.timestamp())

    def is_open(self, now: datetime) -> bool:
        if "id" not in session or now.timestamp() - session["since"] >= SIGNED_IN_FOR.total_seconds():
            return False
        name = _name()
        if name in self._ended or session["since"] <= self._ended_up_to:
            return False
        return not (self._folder and (self._folder / name).exists())

    def end(self, now: datetime) -> None:
        name, expired = _name(), (now - SIGNED_IN_FOR).timestamp()
        with self._lock:
            self._ended[name] = session["since"]
            if len(self._ended) > MOST_SIGN_OUTS:
                # Forgetting a sign-out would reopen its session, so all sessions that are as old end with it.
                oldest = min(self._ended, key=self._ended.__getitem__)
                self._ended_up_to = max(self._ended_up_to, self._ended[oldest])
                del self._ended[oldest]
        if self._folder:
            try:
                _private_folder()  # The system may have cleaned it away.
                (self._folder / name).touch()
            except OSError as error:
                log.warning("this sign-out is forgotten when the dashboard restarts: %s", error)
            for file in self._folder.glob("*"):
                with suppress(OSError):
                    if file.stat().st_mtime < expired:
                        file.unlink()


def _name() -> str:
    return sha256(session["id"].encode()).hexdigest()


def _private_folder() -> Path | None:
    user = os.getuid() if hasattr(os, "getuid") else 0  # Windows gives each user a temporary folder.
    try:
        folder = Path(tempfile.gettempdir(), f"cleaner-sign-outs-{user}")
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != user:
            raise PermissionError(f"{folder} is not a folder of this user; remove it, or set TMPDIR")
    except OSError as error:
        log.warning("sign-outs are forgotten when the dashboard restarts: %s", error)
        return None
    return folder

"""Logs one JSON object per line on standard error, so that text from the cluster cannot forge a line."""

import json
import logging
import threading
from datetime import UTC, datetime

from cleaner.redaction import traceback_of


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        line = {"time": time, "level": record.levelname.lower(), "logger": record.name, "message": record.getMessage()}
        line |= {key: value for key, value in getattr(record, "facts", {}).items() if key not in line}
        if record.exc_info and (error := record.exc_info[1]):
            line["traceback"] = traceback_of(error)
        return json.dumps(line, default=str)


def log_as_json(verbose: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.captureWarnings(True)
    logging.getLogger("cleaner").setLevel(logging.DEBUG if verbose else logging.INFO)
    # kopf has a line for each event and each retry. The watch says once what is wrong.
    logging.getLogger("kopf").setLevel(logging.ERROR if verbose else logging.CRITICAL)
    # Apprise's messages can quote a service's address, which is a Secret's value.
    logging.getLogger("apprise").propagate = False
    threading.excepthook = _thread_broke


def _thread_broke(event: threading.ExceptHookArgs) -> None:
    name = event.thread.name if event.thread else "unknown"
    logging.getLogger("cleaner").error("thread %s broke", name, exc_info=event.exc_value)

"""Calls one script during one run, enforces its time and memory limits, and turns its failures into messages."""

import logging
import re
import signal
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, Literal, NamedTuple

import orjson

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj, ref_of
from cleaner.api.text import plain
from cleaner.selection.lua.process import Worker
from cleaner.selection.lua.script_output import OutputFilter
from cleaner.selection.lua.syntax import dialect
from cleaner.selection.rule import Reading

Field = Literal["evaluate", "aggregatedSelection", "transform"]
log = logging.getLogger(__name__)


class Limits(NamedTuple):
    """Time is processor time, so that a busy machine fails no script."""

    seconds: float
    mebibytes: int
    seconds_per_object: float = 0

    def seconds_for(self, objects: int) -> float:
        return self.seconds + self.seconds_per_object * objects


ONE_OBJECT = Limits(2, 128)
ALL_OBJECTS = Limits(10, 256, 0.002)
WHOLE_RUN = Limits(60, 0, 0.02)  # For a script that is called once for each object.
MAX_RUNAWAYS = 5
BATCH_BYTES = 2 << 20

_POSITION = re.compile(r"^(?:(?:script|sandbox):\d+: )+")
_WITHHELD = re.compile(
    r"global '(io|debug|package|python|require|module|dofile|load|loadfile|loadstring|[gs]etfenv|newproxy|channel)'"
    r"|call field '(execute|exit|[gs]etenv|remove|rename|tmpname|setlocale|dump)'"
)
_SANDBOX = "it is not available in the sandbox: scripts have no files, processes, environment, network or modules"


class CallResult(NamedTuple):
    value: Any = None  # As results.lua writes it.
    error: str | None = None


class Script:
    def __init__(self, field: Field, text: str, reading: Reading, metrics: Mapping[str, float] | None = None) -> None:
        self._field, self._text, self._cleaner = field, text, reading.cleaner.name
        self._worker = Worker.of(reading)
        self._request = {
            "field": field,
            "script": text,
            "dialect": dialect(text),
            "now": int(reading.now.timestamp()),
            "metrics": metrics or {},
            "prints": log.isEnabledFor(logging.DEBUG),
        }
        self._runaways = self._calls = 0
        self._seconds = 0.0

    def each(self, inputs: Sequence[Obj]) -> list[CallResult]:
        """One call for each set of globals. Each has `obj`, and its outcome's value ends with the message."""
        outcomes: list[CallResult] = []
        while len(outcomes) < len(inputs):
            batch = list(_batch(inputs[index] for index in range(len(outcomes), len(inputs))))
            request = self._limited(ONE_OBJECT, len(batch))
            with closing(self._worker.ask(request, batch, len(batch))) as answers:
                for answer in answers:
                    outcomes.append(self._one(answer, request, inputs[len(outcomes)]))
        return outcomes

    def once(self, objects: Sequence[Obj], output_filter: OutputFilter) -> Any:
        """One call with all objects as `resources`."""
        request = self._limited(ALL_OBJECTS, len(objects)) | {"dialect": dialect(self._text, len(objects))}
        (answer,) = self._worker.ask(request, map(_line, objects), 1)
        for line in answer.get("printed", ()):
            log.debug("Cleaner %s: %s: %s", self._cleaner, self._field, output_filter(line))
        if "value" not in answer:
            raise CleanerError(self._error(answer, request, output_filter))
        return answer["value"]

    def _limited(self, limits: Limits, count: int) -> Obj:
        return self._request | {"count": count, "seconds": limits.seconds_for(count), "bytes": limits.mebibytes << 20}

    def _one(self, answer: Obj, request: Obj, given: Obj) -> CallResult:
        obj = given["obj"]
        output_filter = OutputFilter([obj], self._text, also=given.get("events"))
        for line in answer.get("printed", ()):
            log.debug("Cleaner %s: %s on %s: %s", self._cleaner, self._field, ref_of(obj), output_filter(line))
        self._calls += 1
        self._seconds += answer.get("seconds", 0)
        if self._seconds > (allowed := WHOLE_RUN.seconds_for(self._calls)):
            raise CleanerError(
                f"{self._field}: the script is too slow: {self._calls:,} objects took more than "
                f"the time limit of {allowed:.0f} s; make it do less"
            )
        if "value" in answer:
            value, message = answer["value"]
            return CallResult((value, output_filter(message) if message else None))
        error = self._error(answer, request, output_filter)
        self._runaways += answer.get("failure") not in ("script", "result")
        if self._runaways > MAX_RUNAWAYS:
            raise CleanerError(f"{error}; the run was given up after {self._runaways} such objects, at {ref_of(obj)}")
        return CallResult(error=error)

    def _error(self, answer: Obj, request: Obj, output_filter: OutputFilter) -> str:
        failure, ended, text = answer.get("failure"), answer.get("ended"), answer.get("text")
        if failure == "time" or ended == -signal.SIGPROF:
            words = f"stopped at the time limit of {request['seconds']:.0f} s; look for an endless loop or slow pattern"
        elif failure == "memory":
            words = f"stopped at the memory limit of {request['bytes'] >> 20} MiB; look for what grows without end"
        elif ended is not None:
            words = f"the Lua process ended with status {ended}; look for a very long pattern, or a lack of memory"
        elif failure == "result":
            words = str(text)
        else:
            words = output_filter(_POSITION.sub("", text)) if text else "error() was called without a message"
            words += f"; {_SANDBOX}" if _WITHHELD.search(words) else ""
        return f"{self._field}: " + (f"line {answer['line']}: " if answer.get("line") else "") + plain(words)


def _line(value: Obj) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError as error:
        raise CleanerError(f"{ref_of(value if 'metadata' in value else value['obj'])} is not JSON: {error}") from None


def _batch(inputs: Iterable[Obj]) -> Iterator[bytes]:
    size = 0
    for given in inputs:
        yield (line := _line(given))
        size += len(line)
        if size > BATCH_BYTES:
            return

"""Calls one script during one run, enforces its time and memory limits, and turns its failures into messages."""

import logging
import re
import signal
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, Literal, NamedTuple

import orjson

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj, ref_of
from cleaner.api.text import plain
from cleaner.policy.key import CleanerKey
from cleaner.selection.holding import Holding
from cleaner.selection.lua.process import Worker
from cleaner.selection.lua.script_output import OutputFilter
from cleaner.selection.lua.syntax import dialect
from cleaner.selection.rule import Reading
from cleaner.selection.runaways import Runaways, home_of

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
# For a script that is called once for each object. One namespace cannot use up the time of the whole run.
ONE_NAMESPACE = Limits(60, 0, 0.02)
WHOLE_RUN = Limits(300, 0, 0.02)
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
        self._field, self._text, self._cleaner = field, text, CleanerKey.of(reading.cleaner)
        self._worker, self._reading = Worker.of(reading), reading
        self._request = {
            "field": field,
            "script": text,
            "dialect": dialect(text),
            "now": int(reading.now.timestamp()),
            "metrics": metrics or {},
            "prints": log.isEnabledFor(logging.DEBUG),
        }
        self._runaways = Runaways(field)
        self._calls, self._seconds = 0, 0.0
        self._calls_in = Counter[str]()
        self._seconds_in: dict[str, float] = defaultdict(float)

    def each(self, inputs: Sequence[Obj], arrived: Callable[[int, CallResult], None] | None = None) -> list[CallResult]:
        """One call for each set of globals. Each has `obj`, and its outcome's value ends with the message.

        `arrived` gets each index and outcome before the next is read, and may raise.
        """
        outcomes: dict[int, CallResult] = {}
        homes, given_up = [home_of(given["obj"]) for given in inputs], self._runaways.given_up
        waiting = deque(index for index, home in enumerate(homes) if home not in given_up)
        while waiting:
            batch = list(_batch(inputs[index] for index in waiting))
            request = self._limited(ONE_OBJECT, len(batch))
            with closing(self._worker.ask(request, batch, len(batch))) as answers:
                for answer in answers:
                    index = waiting.popleft()
                    outcomes[index] = self._one(answer, request, inputs[index])
                    if arrived:
                        arrived(index, outcomes[index])
                    if homes[index] in given_up:
                        waiting = deque(other for other in waiting if homes[other] not in given_up)
                        break
        return [outcomes.get(index) or CallResult(error=given_up[home]) for index, home in enumerate(homes)]

    def once(self, objects: Sequence[Obj], output_filter: OutputFilter) -> Any:
        """One call with all objects as `resources`."""
        request = self._limited(ALL_OBJECTS, len(objects)) | {"dialect": dialect(self._text, len(objects))}
        holding = Holding.of(self._reading)
        (answer,) = self._worker.ask(request, map(_line, objects), 1, holding.longest_answer if holding else None)
        if holding and answer.get("unread"):
            raise holding.too_large()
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
        self._calls_in[home := home_of(obj)] += 1
        self._seconds_in[home] += answer.get("seconds", 0)
        if self._seconds_in[home] > (allowed := ONE_NAMESPACE.seconds_for(self._calls_in[home])):
            slow = f"{self._calls_in[home]:,} objects there took more than the time limit of {allowed:.0f} s"
            self._runaways.give_up(obj, f"the script is too slow: {slow}")
        if "value" in answer:
            value, message = answer["value"]
            return CallResult((value, output_filter(message) if message else None))
        error = self._error(answer, request, output_filter)
        if answer.get("failure") not in ("script", "result"):
            self._runaways.note(obj, error)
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

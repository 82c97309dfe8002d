"""Gives scripts a Pod's logs, for `logSource`.

A log that cannot be read is never treated as empty. Its Pod becomes Unknown, and the other Pods are still judged.
"""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj
from cleaner.api.resource_selector import LogSource
from cleaner.kube.errors import ApiError
from cleaner.kube.source import Source

READS_AT_ONCE = 8
# Each read from a dead node takes long to fail.
MAX_FAILURES_OF_A_NODE = 3
# The kubelet sends this in place of the log, with status 200.
_LOST = "unable to retrieve container logs for "


class Logs:
    def __init__(self, wanted: LogSource, source: Source) -> None:
        self._wanted, self._source = wanted, source
        self._failures: dict[str, list[str]] = defaultdict(list)

    def read(self, pods: Sequence[Obj]) -> list[Obj | str]:
        """For each Pod, the script's globals, or why there are none."""
        with ThreadPoolExecutor(READS_AT_ONCE) as pool:
            return list(pool.map(self._globals, pods))

    def _globals(self, pod: Obj) -> Obj | str:
        spec, status = pod.get("spec") or {}, pod.get("status") or {}
        failures = self._failures[spec.get("nodeName") or ""]
        if len(failures) >= MAX_FAILURES_OF_A_NODE:
            return f"logSource: not read, since other logs from its node could not be: {failures[0]}"
        statuses = [*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ())]
        restarted = {container.get("name") for container in statuses if container.get("restartCount")}
        current: dict[str, str] = {}
        previous: dict[str, str] = {}
        for name in self._containers(spec):
            try:
                current |= self._tail(pod, name, previous=False)
                if self._wanted.previous and name in restarted:
                    previous |= self._tail(pod, name, previous=True)
            except CleanerError as error:
                if isinstance(error, ApiError) and error.code in (401, 403):
                    raise error.during("logSource: cannot read logs") from None
                failures += [str(error)] if error.transient else []
                return f"logSource: cannot read the log of container {name}: {error}"
        return {
            "logs": _joined(current),
            "logsByContainer": current,
            "logsPrevious": _joined(previous),
            "logsPreviousByContainer": previous,
        }

    def _containers(self, spec: Obj) -> list[str]:
        main, init = ([item["name"] for item in spec.get(key) or ()] for key in ("containers", "initContainers"))
        return [name for name in main + init if name in (self._wanted.containers or main)]

    def _tail(self, pod: Obj, container: str, *, previous: bool) -> dict[str, str]:
        """Empty if the container has not started."""
        namespace, name = pod["metadata"].get("namespace") or "default", pod["metadata"]["name"]
        try:
            text = self._source.log(namespace, name, container, tail_lines=self._wanted.tail_lines, previous=previous)
        except ApiError as error:
            if error.code == 400 and ("is waiting to start" in str(error) or "does not have a host" in str(error)):
                return {}
            raise
        if text.startswith(_LOST):
            raise CleanerError("its node no longer has it")
        return {container: text}


def _joined(tails: dict[str, str]) -> str:
    if len(tails) == 1:
        return next(iter(tails.values()))
    return "".join(f"==> {name} <==\n{tails[name]}\n" for name in sorted(tails))

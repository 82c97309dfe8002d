"""Restores a Helm release. It is no object of its own, so it is back once its members and records are."""

import threading
from collections import defaultdict
from collections.abc import Callable

from cleaner.api.catalog import RELEASE, is_release
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj, ref_of
from cleaner.kube.cluster import Cluster
from cleaner.restore.choice import Chosen
from cleaner.restore.results import Code, Done
from cleaner.store.backup.copies import Copy

_UPGRADED = Done("Untouched", "Helm has made a later revision of the release since")


class Releases:
    """Safe to share between threads."""

    def __init__(self, cluster: Cluster, *, dry_run: bool) -> None:
        self._cluster, self._dry_run = cluster, dry_run
        self._lock = threading.Lock()
        self._of_run: dict[int, dict[str, Copy]] = {}
        self._before: dict[str, Obj | None] = {}  # By release, what had its name when the restore began.
        self._outcomes: dict[str, set[Code]] = defaultdict(set)  # By release, what became of its parts.

    def put_back(self, chosen: Chosen, obj: Obj, create: Callable[[Chosen, Obj], Done]) -> Done:
        """`create` restores any object but a Release, which comes after its parts."""
        releases = self._releases(chosen)
        code: Code = "Failed"
        try:
            if any(self._has_moved_on(chosen, release) for release in releases):
                done = _UPGRADED
            else:
                done = self._finish(chosen) if is_release(chosen.ref) else create(chosen, obj)
            code = done.code
            return done
        finally:
            with self._lock:
                for release in releases:
                    self._outcomes[release.key].add(code)

    def _has_moved_on(self, chosen: Chosen, release: Copy) -> bool:
        """Old members and records must not be mixed into a later revision, or into another release of that name."""
        ref = release.resource
        with self._lock:
            if release.key not in self._before:
                self._before[release.key] = self._cluster.get(RELEASE, ref.namespace, ref.name)
            if (live := self._before[release.key]) is None:
                return False
            if ref_of(live).uid != ref.uid:
                raise CleanerError(f"another {ref} has been installed since; uninstall it to restore this")
            return bool(live["status"]["revision"] > chosen.run.load(release)["status"]["revision"])

    def _finish(self, release: Chosen) -> Done:
        outcomes = self._outcomes[release.copy.key]
        live = None if self._dry_run else self._cluster.get(RELEASE, release.ref.namespace, release.ref.name)
        if "Failed" in outcomes or not (self._dry_run or (live and live["metadata"]["uid"] == release.ref.uid)):
            raise CleanerError("some of its objects or records were not restored")
        if "Partly" in outcomes:
            return Done("Partly", "some of its objects were only partly restored", live)
        if "Restored" not in outcomes:
            return Done("Untouched", "still there")
        return Done("Restored", f"{'would be ' * self._dry_run}restored with its objects and records", live)

    def _releases(self, chosen: Chosen) -> list[Copy]:
        """The release that it is, or that it went with."""
        with self._lock:
            if id(chosen.run) not in self._of_run:
                self._of_run[id(chosen.run)] = {one.key: one for one in chosen.run.copies if is_release(one.resource)}
        known = self._of_run[id(chosen.run)]
        return [known[key] for key in (chosen.ref.key, *chosen.copy.goes_with) if key in known]

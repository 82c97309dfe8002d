"""Finds a Helm release in a backup that has no copy of it, since it went with its Namespace or with a HelmRelease."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Ref, ref_of
from cleaner.helm.ownership import owning_release
from cleaner.helm.records import release_of, revision_named
from cleaner.helm.view import as_release
from cleaner.restore.runs import BackedUpRun
from cleaner.store.backup.copies import Copy


def ended_releases(run: BackedUpRun, wanted: Callable[[Ref], bool]) -> Iterator[tuple[Copy, list[Copy]]]:
    """Yields a copy of each wanted release, made from its latest record, with the copies of its records."""
    records = defaultdict[Ref, list[Copy]](list)
    for copy in run.copies:
        if copy.goes_with and (release := release_of(copy.resource)) and wanted(release):
            records[release].append(copy)
    copied = {copy.resource.place for copy in run.copies} if records else set()
    for release, some in records.items():
        latest = max(some, key=lambda copy: revision_named(copy.resource) or ())
        with suppress(CleanerError):
            shown = None if release.place in copied else as_release(run.load(latest))
            if shown and shown["status"]["phase"] != "superseded":
                yield Copy(resource=ref_of(shown), state=latest.state, matched=False, obj=shown), some


def members_of(run: BackedUpRun, release: Ref, records: list[Copy]) -> Iterator[Copy]:
    """Yields the objects with its marks that went with the same match as its records."""
    takers = {key for record in records for key in record.goes_with}
    for copy in (copy for copy in run.copies if not takers.isdisjoint(copy.goes_with)):
        with suppress(CleanerError):
            if owning_release(run.load(copy)) == (release.namespace, release.name):
                yield copy

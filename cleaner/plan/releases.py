"""Reads the records of the Helm releases that may go. `policy/releases.py` judges what they say."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from cleaner.api.catalog import RELEASE
from cleaner.api.cleaner import CleanerSpec
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Meta, meta_of
from cleaner.helm.inventory import Inventory, read_inventory
from cleaner.helm.manifest import Contents
from cleaner.helm.records import Revision, Undecodable, history, revision_named
from cleaner.kube.errors import ApiError
from cleaner.kube.source import Source, objects
from cleaner.policy.reasons import Reason
from cleaner.policy.releases import changed_by_helm, release_hold

_GONE = Reason("Changed", "it was uninstalled during the run")


class ReleaseReader:
    """Each release is decoded once. Only `read_again` may be called by several threads at a time."""

    def __init__(self, source: Source, spec: CleanerSpec) -> None:
        self._source, self._spec = source, spec
        self._known: dict[str, Inventory | Reason] = {}
        self._in_namespace: dict[str, list[Meta]] = {}

    def inventory(self, release: Meta) -> Inventory | Reason:
        """A Reason if it cannot be read, or if what it says keeps the release."""
        if release.ref.key not in self._known:
            self._known[release.ref.key] = self._read(release)
        known = self._known[release.ref.key]
        return known if isinstance(known, Reason) else release_hold(self._spec, release, known) or known

    def read_again(self, release: Meta) -> None:
        """Reads the records' metadata. What was decoded stays right for as long as the latest record is the same."""
        ref = release.ref
        if isinstance(known := self._known.get(ref.key), Inventory):
            found = tuple(map(meta_of, history(self._source, ref.namespace, ref.name)))
            if found and found[-1].ref.key != known.records[-1].ref.key:
                self._known[ref.key] = changed_by_helm(found[-1])
            else:
                self._known[ref.key] = replace(known, records=found) if found else _GONE

    def stored_in(self, taken: Iterable[Meta]) -> Iterator[tuple[Meta, Meta]]:
        """Yields each release whose latest record is among these, with it. They are only named, so a read may fail."""
        records = {(meta.ref.namespace or "default", of): meta for meta in taken if (of := revision_named(meta.ref))}
        for home in sorted({namespace for namespace, _ in records}):
            if home not in self._in_namespace:
                self._in_namespace[home] = []
                with suppress(CleanerError):
                    self._in_namespace[home] = list(map(meta_of, objects(self._source, RELEASE, home)))
            for one in self._in_namespace[home]:
                version = one.labels.get("version", "")
                if version.isdecimal() and (record := records.get((home, Revision(one.ref.name, int(version))))):
                    yield one, record

    def _read(self, release: Meta) -> Inventory | Reason:
        ref = release.ref
        try:
            found = read_inventory(self._source, ref.namespace or "default", ref.name)
        except Undecodable as error:
            return Reason("RuleFailed", f"its latest record {error}, so what the release holds is not known")
        except CleanerError as error:
            if isinstance(error, ApiError) and error.code in (0, 401):
                raise
            if error.transient:
                return Reason("ListFailed", f"kept for this run, since its records cannot be read: {error}")
            return Reason("Unchecked", f"its records cannot be read: {error}")
        if found is None and not self._source.live:  # A test may write a Release by hand.
            return Inventory(ref.key, (), Contents(ref.namespace or "default"))
        return found if found and ref.uid in (found.uid, None) else _GONE

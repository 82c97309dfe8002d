"""Finds the live Helm releases, and reads what only their records hold: the hooks, and the chart's `crds/` folder.

A record holds the release's values too. So one is read at a time, and only the names of known objects are kept from it.
"""

from base64 import b64decode
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from cleaner.api.selectors import parse_labels
from cleaner.helm.records import Blank, Undecodable, decode
from cleaner.selection.unused.index import Index
from cleaner.selection.unused.kinds import CRD, DATA, NAMEABLE, Place, built_in_kind, place_of
from cleaner.selection.unused.lookup import Lookup, Unreadable
from cleaner.selection.unused.paths import each
from cleaner.selection.unused.words import words

# `helm uninstall --keep-history` leaves only revisions in these two states.
_LIVE_REVISIONS = parse_labels("owner=helm,status notin (superseded,uninstalled)")


class _Revision(NamedTuple):
    number: int
    deployed: bool
    record: Place


class _Named(NamedTuple):
    by_hooks: set[str]
    definitions: set[str]


class Releases:
    def __init__(self, index: Index, lookup: Lookup) -> None:
        self._index, self._lister = index, lookup.lister
        self._read: dict[Place, _Named | None] = {}

    def home(self, name: str, namespace: str) -> str | None:
        """The namespace of a live release of that name. An empty `namespace` stands for any."""
        releases, unreadable = self._listed
        if homes := [home for home in releases if namespace in (home, "") and name in releases[home]]:
            return min(homes)
        if unreadable and not unreadable.spares(namespace):
            raise unreadable.with_traceback(None)
        return None

    def doubt(self, place: Place) -> str | None:
        """Asks the releases of the object's namespace, or all if it has none."""
        if place.kind not in NAMEABLE:
            return None
        releases, unreadable = self._listed
        for home in [place.namespace] if place.namespace else sorted(releases):
            for name, revisions in sorted(releases.get(home, {}).items()):
                if doubt := self._doubt(place, f"the Helm release {home}/{name}", revisions):
                    return doubt
        if unreadable and not unreadable.spares(place.namespace):
            return "Helm's release records cannot be listed, and a hook in one may name it"
        return None

    def _doubt(self, place: Place, release: str, revisions: list[_Revision]) -> str | None:
        """After a failed upgrade, the revision that is still deployed counts as well as the latest."""
        for record in sorted({max(revisions).record, max(revisions, key=lambda r: (r.deployed, r.number)).record}):
            if record not in self._read:
                self._read[record] = self._names_in(record)
            if (named := self._read[record]) is None:
                return f"the record of {release} cannot be read, and a hook in it may name it"
            if place.name in named.by_hooks:
                return f"a hook of {release} names it"
            if place.kind == CRD and place.name in named.definitions:
                return f"it is in the crds folder of the chart of {release}"
        return None

    def _names_in(self, record: Place) -> _Named | None:
        """None if it cannot be read. The cause is dropped, since it may quote the record."""
        try:
            obj = self._lister.named(built_in_kind(record.kind), record.namespace, record.name)
            release = decode(obj or {})
        except Blank:
            # Dumps usually have the values of Secrets blanked.
            return None if self._lister.source.live else _Named(set(), set())
        except (Unreadable, Undecodable):
            return None
        try:
            files = each(release, "chart.files") if CRD in self._index.wanted else []
            definitions = [b64decode(f.get("data") or "").decode() for f in files if f["name"].startswith("crds/")]
            return _Named(self._known(each(release, "hooks.manifest")), self._known(definitions))
        except (KeyError, ValueError, TypeError, AttributeError):
            return None

    def _known(self, manifests: list[str]) -> set[str]:
        tokens = {token for text in manifests for line in text.splitlines() for token in line.split()}
        return self._index.census.by_name.keys() & words(tokens)

    @cached_property
    def _listed(self) -> tuple[dict[str, dict[str, list[_Revision]]], Unreadable | None]:
        """The live revisions by namespace and release, and why some may be missing."""
        releases: dict[str, dict[str, list[_Revision]]] = defaultdict(lambda: defaultdict(list))
        failures = []
        for kind in map(built_in_kind, DATA):
            try:
                for page in self._lister.pages(kind, metadata_only=True, labels=_LIVE_REVISIONS):
                    for obj in page:
                        labels, record = obj["metadata"]["labels"], place_of(kind, obj)
                        version = str(labels.get("version"))
                        number = int(version) if version.isdecimal() else 0
                        revision = _Revision(number, labels.get("status") == "deployed", record)
                        releases[record.namespace][labels.get("name", "")].append(revision)
            except Unreadable as error:
                failures.append(error)
        return releases, min(failures, key=lambda error: bool(error.read_namespace), default=None)

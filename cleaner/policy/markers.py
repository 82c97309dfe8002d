"""Markers are the annotations and labels by which people and tools say "leave this alone".

To be safe, each marker counts both as an annotation and as a label, whichever of the two its own tool reads.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from cleaner.api import names
from cleaner.api.objects import Meta, Obj, ref_of
from cleaner.api.text import plain
from cleaner.api.times import parse_time

Test = Callable[[str, datetime], bool]
_UNREADABLE = ", for ever, since that is not a time such as 2027-04-30T15:00:00Z"


@dataclass(frozen=True)
class Marker:
    key: str
    holds: Test  # Gets the value in lower case, without surrounding spaces.
    ignore: bool = False  # Blocks Transform too.
    inherited: bool = False  # On a Namespace, it applies to everything in it.


def _is(*values: str) -> Test:
    return lambda value, now: value in values


def _lists(*options: str) -> Test:
    return lambda value, now: any(option in options for option in "".join(value.split()).split(","))


def _any_value(value: str, now: datetime) -> bool:
    """Such a value is never quoted, or keepAnnotations could read any annotation with the operator's rights."""
    return True


def _not_false(value: str, now: datetime) -> bool:
    return value != "false"


def _still_ahead(value: str, now: datetime) -> bool:
    return (until := _time(value)) is None or now < until


def _time(value: str) -> datetime | None:
    try:
        return parse_time(value.strip().lower())
    except ValueError:
        return None


NAMESPACE_RIGHTS = "annotating a Namespace takes the right to change it; ask an admin if you do not have that"
MARKERS = (
    Marker(names.KEEP, _not_false, inherited=True),
    Marker(names.KEEP_UNTIL, _still_ahead, inherited=True),
    Marker(names.IGNORE, _not_false, ignore=True, inherited=True),
    Marker(names.IGNORE_UNTIL, _still_ahead, ignore=True, inherited=True),
    Marker("helm.sh/resource-policy", _is("keep")),
    Marker("argocd.argoproj.io/sync-options", _lists("delete=false", "prune=false", "delete=confirm", "prune=confirm")),
    Marker("fluxcd.io/ignore", _is("true"), ignore=True),
    Marker("fluxcd.io/ignore", _is("sync_only")),
    Marker("flux.weave.works/ignore", _is("true"), ignore=True),
    Marker("flux.weave.works/ignore", _is("sync_only")),
    Marker("fluxcd.io/garbage-collection", _is("false")),
    Marker("fluxcd.io/gc", _is("false")),
    Marker("kustomize.toolkit.fluxcd.io/prune", _is("disabled")),
    Marker("kustomize.toolkit.fluxcd.io/reconcile", _is("disabled"), ignore=True),
    Marker("kustomize.toolkit.fluxcd.io/ssa", _is("ignore"), ignore=True),
    Marker("kapp.k14s.io/delete-strategy", _is("orphan")),
    Marker("cli-utils.sigs.k8s.io/on-remove", _is("keep")),
    Marker("client.lifecycle.config.k8s.io/deletion", _is("detach")),
    Marker("janitor/ttl", _is("forever")),
    Marker("kor/used", _is("true")),
)


class Markers:
    """The table above, and a Cleaner's keepAnnotations."""

    def __init__(self, keep_annotations: Sequence[str], now: datetime) -> None:
        self._now = now
        self._by_key: dict[str, list[Marker]] = {}
        for marker in (*MARKERS, *map(_own_marker, keep_annotations)):
            self._by_key.setdefault(marker.key, []).append(marker)
        self.keys = frozenset(self._by_key)

    def on(self, meta: Meta) -> Iterator[tuple[Marker, str, datetime | None]]:
        """Each marker that holds the object now, with words that name it, and its end if it has one."""
        for place, values in (("annotation", meta.annotations), ("label", meta.labels)):
            for key, value in values.items():
                for marker in self._by_key.get(key, ()):
                    if marker.holds(value.strip().lower(), self._now):
                        quoted = f"={plain(value, 100)}" if marker.holds is not _any_value else ""
                        dated = marker.holds is _still_ahead
                        until = _time(value) if dated else None
                        yield marker, f"{place} {key}{quoted}{_UNREADABLE if dated and not until else ''}", until

    def lost(self, before: Obj, after: Obj) -> list[str]:
        """Says, for each marker that holds `before`, how a change takes it off or makes it end sooner."""
        losses = []
        for marker, words, until in self.on(self._marked(before)):
            ends = [end for other, _, end in self.on(self._marked(after)) if other.key == marker.key]
            if not ends:
                losses.append(f"removes the keep marker in its {words}")
            elif all(end and (until is None or end < until) for end in ends):
                losses.append(f"shortens the keep marker in its {words}")
        return list(dict.fromkeys(losses))

    def _marked(self, obj: Obj) -> Meta:
        """The object may come from a user's script or patch, so a value may have any type."""
        labels, annotations = (
            {key: str(value or "") for key, value in (obj["metadata"].get(place) or {}).items() if key in self.keys}
            for place in ("labels", "annotations")
        )
        return Meta(ref_of(obj), labels=labels, annotations=annotations)


def lifts_doubt(annotations: Mapping[str, str], labels: Mapping[str, str]) -> bool:
    """Whether a person has said that the object is unused. Only the exact values count, since this widens deletion."""
    return annotations.get(names.UNUSED) == "true" or labels.get("kor/used") == "false"


def _own_marker(text: str) -> Marker:
    key, equals, wanted = text.partition("=")
    # The last-applied annotation's value is never held, and to compare it would test guesses at a Secret's values.
    compared = equals and key.strip() != names.LAST_APPLIED
    return Marker(key.strip(), _is(wanted.strip().lower()) if compared else _any_value, inherited=True)

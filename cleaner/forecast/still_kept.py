"""Checks that what keeps an entry in a shared survey is still there. An old marker must not promise more time."""

from collections import defaultdict
from collections.abc import Iterable

from cleaner.api.errors import CleanerError
from cleaner.api.objects import GroupKind, Meta, meta_of
from cleaner.kube.source import Source
from cleaner.policy.reasons import Reason
from cleaner.policy.ties import Survey
from cleaner.store.history.evidence import read_named

MOST_PLACES = 100  # Kinds times namespaces. Beyond that, a new survey costs no more.


def still_kept(source: Source, survey: Survey, reasons: Iterable[Reason]) -> bool:
    """False if it cannot be told."""
    places: dict[tuple[GroupKind, str | None], dict[str, Meta]] = defaultdict(dict)
    for reason in reasons:
        for ref in filter(None, (reason.along, reason.by.resource if reason.by else None)):
            if meta := survey.objects.get(ref.key):
                places[ref.group_kind, ref.namespace][ref.name] = meta
    if len(places) > MOST_PLACES:
        return False
    try:
        for (kind, namespace), metas in places.items():
            live = map(meta_of, read_named(source, source.kind(*kind), namespace, metas))
            if sum(_as_it_was(metas[now.ref.name], now) for now in live) < len(metas):
                return False
    except CleanerError:
        return False
    return True


def _as_it_was(then: Meta, now: Meta) -> bool:
    marked = then.annotations.items() <= now.annotations.items() and then.labels.items() <= now.labels.items()
    return marked and (then.ref.uid, then.owners) == (now.ref.uid, now.owners)

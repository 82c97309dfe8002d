"""A Match is what selection passes to policy for each object."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from cleaner.api.objects import Kind, Meta, Obj


@dataclass(slots=True)
class Match:
    """An object that matched, or on which the rule failed."""

    kind: Kind
    meta: Meta
    message: str | None = None
    error: str | None = None
    # A selector names the object's namespace, which lifts the protection of system namespaces.
    namespace_named: bool = False
    # The whole object, held only for a script over all matches, a Transform or a backup.
    # If only a backup needs it, this may be a placeholder (`policy/placeholders.py`).
    obj: Obj | None = None
    # What a Transform makes of it.
    wanted: Obj | None = None
    # Who may be using the object, although nothing names it.
    doubt: str | None = None
    # It matches only as `unused`, which says nothing about the objects that it owns.
    as_unused: bool = False
    # It matches only by `kind: "*"` or a TTL, which do not ask for Helm's records as such.
    in_passing: bool = False
    too_deep: bool = False  # No rule was asked about it, and `error` says so.

    @property
    def key(self) -> str:
        return self.meta.ref.key

    @property
    def changes_nothing(self) -> bool:
        return self.wanted is not None and self.wanted == self.obj


def union(matches: Iterable[Match]) -> dict[str, Match]:
    """An object matches if any selector matches it, even if another failed on it or is in doubt."""
    by_key: dict[str, Match] = {}
    for match in matches:
        known = by_key.setdefault(match.key, match)
        if known is match or match.error:
            continue
        named, doubt = known.namespace_named or match.namespace_named, known.doubt and match.doubt
        both = replace(known, namespace_named=named, doubt=doubt, as_unused=known.as_unused and match.as_unused)
        sure = [one for one in (known, match) if not one.doubt] or [known, match]
        both.in_passing = all(one.in_passing for one in sure)
        by_key[match.key] = match if known.error else both
    return by_key

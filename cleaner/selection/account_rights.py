"""Keeps a NamespacedCleaner's rules from telling of objects in its namespace that its ServiceAccount may not list.

`unused` and `_context` read with the operator's rights, so that whatever uses an object is seen. If their answer could
depend on such an object, matching would be a way to read it.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from cleaner.api.errors import CleanerError
from cleaner.api.names import GROUP, PREFIX
from cleaner.api.namespaced_cleaner import confined_to
from cleaner.api.objects import GroupKind, Kind, Obj
from cleaner.api.selectors import Requirement
from cleaner.kube.source import Selector, Source
from cleaner.kube.wrapper import Wrapper
from cleaner.selection.rule import Reading

_NOTHING = (Requirement(f"{PREFIX}/no-such-label", "exists"),)


def list_rights(account: Source, namespace: str) -> Callable[[GroupKind], bool]:
    """Returns a test of whether the account may list a kind there. It asks once for each kind, and in doubt says no."""

    @cache
    def may_list(group_kind: GroupKind) -> bool:
        with suppress(CleanerError):
            list(account.pages(account.kind(*group_kind), namespace, labels=_NOTHING, metadata_only=True))
            return True
        return False

    return may_list


def for_users(reading: Reading, operator_client: Source) -> Source:
    """The Source in which a rule looks for an object's users."""
    if not (namespace := confined_to(reading.cleaner.spec)):
        return operator_client
    may_list = reading.shared.setdefault(__name__, list_rights(reading.source, namespace))
    return _WithinRights(operator_client, namespace, may_list)


@dataclass(frozen=True)
class _WithinRights(Wrapper):
    """A list fails if the namespace has an object in it that the account may not list."""

    namespace: str
    may_list: Callable[[GroupKind], bool]

    def pages(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        labels: Selector = (),
        fields: Selector = (),
        metadata_only: bool = False,
    ) -> Iterator[list[Obj]]:
        for page in self.source.pages(kind, namespace, labels=labels, fields=fields, metadata_only=metadata_only):
            here = any(obj["metadata"].get("namespace") == self.namespace for obj in page)
            if here and kind.group != GROUP and not self.may_list(kind.group_kind):
                resource = ".".join(filter(None, (kind.plural, kind.group)))
                raise CleanerError(f"its ServiceAccount may not list {resource} here; give it that right")
            yield page

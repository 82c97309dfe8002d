"""The key that identifies a Cleaner in the scheduler, the lock, its Report, its backups and the metrics."""

from typing import NamedTuple, Self

from cleaner.api.cleaner import Cleaner
from cleaner.api.objects import Obj


class CleanerKey(NamedTuple):
    namespace: str | None  # None for a cluster-scoped Cleaner.
    name: str

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(None, name)

    @classmethod
    def of(cls, cleaner: Cleaner | Obj) -> Self:
        """A Cleaner is cluster-scoped even if its file sets metadata.namespace, which the API server drops."""
        return cls.named(cleaner.name if isinstance(cleaner, Cleaner) else cleaner["metadata"]["name"])

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

"""Sums records by namespace and by Cleaner."""

from collections import defaultdict
from dataclasses import dataclass, field

from cleaner.api.objects import Obj
from cleaner.policy.freed import Freed
from cleaner.store.history.items import Record
from cleaner.store.history.records import home_of


@dataclass
class Total:
    records: int = 0
    freed: Freed = field(default_factory=Freed)

    def dump(self) -> Obj:
        return {"records": self.records, "freed": self.freed.dump()}


class Totals:
    def __init__(self, only_namespace: str | None = None) -> None:
        """With `only_namespace`, what a record freed in other namespaces is left out."""
        self._only = only_namespace
        self.all, self.uncertain = Total(), 0
        self.by_namespace: dict[str, Total] = defaultdict(Total)  # "" stands for cluster-scoped objects.
        self.by_cleaner: dict[str, Total] = defaultdict(Total)

    def add(self, record: Record) -> None:
        of_cleaner = self.by_cleaner[str(record.cleaner)]
        self.uncertain += record.uncertain
        for total in (self.all, of_cleaner, self.by_namespace[self._only or home_of(record.fields["resource"])]):
            total.records += 1
        for namespace, freed in record.fields.get("freedIn", {}).items():
            if self._only in (None, namespace):
                for total in (self.all, of_cleaner, self.by_namespace[namespace]):
                    total.freed = Freed.total([total.freed, freed])

    def dump(self) -> Obj:
        groups = {"byNamespace": self.by_namespace, "byCleaner": self.by_cleaner}
        sums = {title: {name: group[name].dump() for name in sorted(group)} for title, group in groups.items()}
        return self.all.dump() | {"uncertain": self.uncertain} | sums


def largest_first(totals: dict[str, Total]) -> list[tuple[str, Total]]:
    return sorted(sorted(totals.items(), key=lambda pair: pair[0]), key=_weight, reverse=True)


def _weight(pair: tuple[str, Total]) -> tuple[Freed, int]:
    return pair[1].freed, pair[1].records

"""Shows an object once when two runs each recorded its deletion.

Runs of different Cleaners do not wait for each other. One can delete a dependent just before the garbage collector
would have, or lose an answer and then find that the object is gone. Neither run can know of the other's record.
"""

from collections.abc import Iterator, Sequence

from cleaner.api.catalog import RELEASE
from cleaner.api.objects import Obj
from cleaner.store.history.items import Record
from cleaner.store.history.records import group_kind

# A UID, and the version if a Transform ended the object. That is another act than the request to delete it.
_Deletion = tuple[str, str]


def each_once(records: Sequence[Record]) -> list[Record]:
    """A certain record wins over an uncertain one, an object's own over its owner's, and then the first."""
    if len({record.cleaner for record in records}) < 2:
        return list(records)
    claims = sorted(
        (record.uncertain, along, number, deletion)
        for number, record in enumerate(records)
        for along, deletion in _claims(record)
    )
    winners = dict[_Deletion, int]()
    for *_, number, deletion in claims:
        winners.setdefault(deletion, number)
    losers = {number for *_, number, deletion in claims if winners[deletion] != number}
    shown = (_rest(number, records, winners) if number in losers else record for number, record in enumerate(records))
    return [record for record in shown if record]


def _claims(record: Record) -> Iterator[tuple[bool, _Deletion]]:
    if own := _own(record):
        yield False, own
    if record.action != "Restore":
        yield from ((True, (ref["uid"], "")) for ref in record.fields.get("goesWith", ()) if "uid" in ref)


def _own(record: Record) -> _Deletion | None:
    """A Helm release comes back with its old UID, so it can be deleted many times."""
    resource = record.fields["resource"]
    counts = record.action == "Delete" and "uid" in resource and group_kind(resource) != RELEASE.group_kind
    return (resource["uid"], record.fields.get("version") or "") if counts else None


def _rest(number: int, records: Sequence[Record], winners: dict[_Deletion, int]) -> Record | None:
    """What only this record says. An uncertain one is left out if that is nothing."""
    record, kept = records[number], list[Obj]()
    named, freed = record.fields.get("goesWith", ()), dict(record.fields.get("freedIn", {}))
    for ref in named:
        if (winner := winners.get((ref.get("uid"), ""), number)) == number:
            kept.append(ref)
        elif records[winner].fields["resource"].get("uid") == ref["uid"]:
            for namespace, amounts in records[winner].fields.get("freedIn", {}).items():
                if namespace in freed:
                    freed[namespace] = [max(0, a - b) for a, b in zip(freed[namespace], amounts, strict=True)]
    if record.uncertain and not kept and (own := _own(record)) and winners[own] != number:
        return None
    count = record.fields.get("goesWithCount", 0) - len(named) + len(kept)
    return record._replace(fields=record.fields | {"goesWith": kept, "goesWithCount": count, "freedIn": freed})

"""Works out how much of its budget a `rollback` backup takes."""

from cleaner.api.cleaner import CleanerSpec
from cleaner.api.objects import Obj
from cleaner.api.quantity import bytes_in, format_quantity
from cleaner.policy.placeholders import json_size

METADATA_BYTES = 2048  # About what a Report object takes without its entries.
RUN_BYTES = 2 * METADATA_BYTES  # A run stores an index, and a part with the copies.
ENTRY_BYTES = 300  # About what an entry takes besides its copy, and its name.


def entry_size(obj: Obj) -> int:
    return ENTRY_BYTES + len(obj["metadata"]["name"])


def copy_size(obj: Obj) -> int:
    return entry_size(obj) + json_size(obj) * 4 // 3


def beyond_max_size(spec: CleanerSpec, obj: Obj) -> str | None:
    """Why its copy would not fit even if the Cleaner had no others. Ask only about one that a Report can hold."""
    if not spec.rollback or copy_size(obj) + entry_size(obj) + RUN_BYTES <= (limit := bytes_in(spec.rollback.max_size)):
        return None
    way_out = "raise it, or set storeResourcePath in place of rollback"
    return f"its copy alone would pass rollback.maxSize, {format_quantity(limit)}; {way_out}"

"""Notes on an object which Transforms have been undone, so that a second restore leaves later edits alone.

The note goes in the same write as the change, so a restore that is cut short leaves both or neither.
"""

from datetime import datetime
from hashlib import sha256

from cleaner.actions.fresh import UNDONE, annotated, annotation
from cleaner.api.objects import Obj, Ref
from cleaner.api.times import format_time
from cleaner.policy.key import CleanerKey

REMEMBERED = 10  # As many as fit in the room that a backup leaves for a restore's annotations.


def tag_of(cleaner: CleanerKey, run: datetime, ref: Ref) -> str:
    """It covers the object too, since a Deployment's annotations are copied to its ReplicaSets."""
    return sha256(f"{cleaner} {format_time(run)} {ref.key}".encode()).hexdigest()[:8]


def is_undone(live: Obj, tag: str) -> bool:
    return tag in _tags(live)


def noted(obj: Obj, tag: str, live: Obj | None = None) -> Obj:
    """Keeps the tags of `live` too, which a copy from before they were written lacks."""
    tags = dict.fromkeys([*_tags(obj), *(_tags(live) if live else ()), tag])
    return annotated(obj, {UNDONE: ",".join(list(tags)[-REMEMBERED:])})


def _tags(obj: Obj) -> list[str]:
    return list(filter(None, (annotation(obj, UNDONE) or "").split(",")))

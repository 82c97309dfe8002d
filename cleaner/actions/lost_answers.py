"""Finds out what happened to an object when the response to a write was lost."""

from cleaner.actions.protocol import NotDone
from cleaner.api.objects import Obj
from cleaner.api.selectors import name_is
from cleaner.kube.errors import ApiError
from cleaner.kube.source import Source
from cleaner.policy.match import Match
from cleaner.policy.reasons import Reason


def look_again(source: Source, match: Match, done: str) -> Obj | None:
    """Returns the object with this UID, or None if it is gone. It uses list, since a run may lack the verb get."""
    ref = match.meta.ref
    try:
        pages = source.pages(match.kind, ref.namespace, fields=(name_is(ref.name),))
        found = [obj for page in pages for obj in page if obj["metadata"].get("uid") == ref.uid]
    except ApiError as error:
        raise NotDone(
            Reason("AnswerLost", f"it may have been {done}: the answer was lost, and then: {error}")
        ) from None
    return found[0] if found else None

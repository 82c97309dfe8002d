"""Notes on a Cleaner who approved it. The note names the approval, so it never passes for the author of another."""

import json
from contextlib import suppress

from cleaner.api.cleaner import Cleaner
from cleaner.api.names import APPROVAL
from cleaner.api.text import plain


def approval_note(cleaner: Cleaner, reviewed_at: str, reviewed_rule: str, user: str | None) -> str:
    note = {"by": user, "reviewedAt": reviewed_at, "reviewedRule": reviewed_rule, "uid": cleaner.metadata.uid}
    return json.dumps(note)


def approver(cleaner: Cleaner) -> str | None:
    """Who gave the approval that is in the Cleaner's spec, if `approve` made it."""
    conditions = cleaner.spec.conditions
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        note = json.loads(cleaner.metadata.annotations[APPROVAL])
        noted = note["reviewedAt"], note["reviewedRule"], note["uid"]
        in_force = conditions.reviewed_at, conditions.reviewed_rule, cleaner.metadata.uid
        if all(in_force) and noted == in_force and isinstance(note["by"], str):
            return plain(note["by"])
    return None

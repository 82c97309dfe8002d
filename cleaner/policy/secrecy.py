"""Separates a Secret's values from the parts of it that may be shown, and keeps them out of text about that Secret.

All text about one object leaves a run in a Decision, which passes it through `about` when it is made. So a rule or an
action need not know whether its object is a Secret.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache

from cleaner.api.catalog import SECRET
from cleaner.api.names import LAST_APPLIED
from cleaner.api.objects import VALUE_FIELDS, Meta, Obj, redacted
from cleaner.policy.placeholders import facts_of
from cleaner.redaction import Redactor, with_decoded

# A shorter value, such as `true` or `admin`, would be found in our own sentences.
_SHORTEST = 8
_COPY = re.compile(r"""(?:^|["'\s])(?:data|stringData)\\*["']?\s*:""")


def about(meta: Meta, obj: Obj | None) -> Callable[[str], str] | None:
    """Returns the function that hides this object's values in text, or None if it is no Secret."""
    ref = meta.ref
    if ref.kind != SECRET.kind or ref.group_kind != SECRET.group_kind:
        return None
    metadata = {"name": ref.name, "namespace": ref.namespace, "annotations": dict(meta.annotations)}
    whole = obj if obj and not facts_of(obj) else None
    secret = whole or {"apiVersion": ref.api_version, "kind": ref.kind, "metadata": metadata}
    if not (values := list(values_of(secret))):
        return None
    public = cache(lambda: f"{ref} {public_text(secret)}".lower())
    return Redactor(values, shortest=_SHORTEST, public=lambda piece: piece in public()).hide


def values_of(secret: Obj) -> Iterator[str]:
    """Yields the values, and the copies of the Secret that tools keep in annotations, which may hold earlier ones."""
    holders, copies = [secret], _copies(secret).values()
    for copy in copies:
        with suppress(ValueError, RecursionError):
            holders += [parsed] if isinstance(parsed := json.loads(copy), dict) else []
    yield from copies
    maps = (holder[field] for holder in holders for field in VALUE_FIELDS if isinstance(holder.get(field), dict))
    # A ServiceAccount's token Secret holds its own namespace.
    names = secret["metadata"]["name"], secret["metadata"].get("namespace")
    for value in with_decoded(str(value) for values in maps for value in values.values()):
        if value.strip() not in names:
            yield value


def public_text(secret: Obj) -> str:
    """The Secret as JSON, without its values, wherever in it they are."""
    shown, copies = redacted(secret), _copies(secret)
    # A copy repeats the labels and the other annotations too, which does not make them secret.
    redactor = Redactor(set(values_of(secret)) - set(copies.values()), shortest=_SHORTEST, piece=16)
    metadata = {key: value for key, value in shown["metadata"].items() if key != "managedFields"}
    for field in ("annotations", "labels"):
        pairs = (metadata.get(field) or {}).items()
        metadata[field] = {key: "" if key in copies else redactor.hide(str(value)) for key, value in pairs}
    return json.dumps(shown | {"metadata": metadata}, ensure_ascii=False, separators=(",", ":"), default=str)


def _copies(secret: Obj) -> dict[str, str]:
    annotations = secret["metadata"].get("annotations") or {}
    texts = ((key, str(value)) for key, value in annotations.items() if value)
    return {key: text for key, text in texts if key == LAST_APPLIED or _COPY.search(text)}

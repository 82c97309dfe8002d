"""Says whose an object is, by a Cleaner's ownerKeys. This is a team or a person, and has no tie to ownerReferences."""

from collections.abc import Mapping, Sequence
from hashlib import sha256

from cleaner.api.objects import Meta, shortened
from cleaner.api.text import plain
from cleaner.policy import secrecy
from cleaner.policy.keeping import governing_namespace

LONGEST = 253  # No Secret has a longer name.


class OwnerUnknown(Exception):
    """The object names no owner, and its Namespace cannot be read."""


def owner_of(meta: Meta, keys: Sequence[str], namespaces: Mapping[str, Meta | str | None]) -> str | None:
    """`namespaces` is as in `Keeping`. None means that it has no owner."""
    if (owner := _named_on(meta, keys)) or not keys or not (name := governing_namespace(meta.ref)):
        return owner
    if isinstance(home := namespaces.get(name, "it was not read"), str):
        raise OwnerUnknown
    return _named_on(home, keys) if home else None


def _named_on(meta: Meta, keys: Sequence[str]) -> str | None:
    found = ((key, values.get(key)) for key in keys for values in (meta.labels, meta.annotations))
    key, value = next(((key, str(value)) for key, value in found if value and str(value).strip()), ("", ""))
    if not value:
        return None
    value = shortened({key: value}, frozenset())[key]  # A run may hold no more of it than this.
    hide = secrecy.about(meta, None)
    shown = hide(value) if hide else value
    if shown == value and len(value) <= LONGEST and value.isprintable():
        return value
    # The digest keeps two such owners apart, and the space keeps them from naming a Secret.
    return f"{plain(shown, 60)} ({sha256(ascii(value).encode()).hexdigest()[:12]})"

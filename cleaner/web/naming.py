"""Reads the Cleaner, kind and object that an address names. Every page takes a kind as kubectl does."""

from contextlib import suppress

from flask import request
from werkzeug.routing import BaseConverter

from cleaner.api.catalog import UnknownKind
from cleaner.api.errors import BadInput
from cleaner.api.objects import Kind
from cleaner.web.store import store


class CleanerName(BaseConverter):
    """A NamespacedCleaner's NS/NAME is NS:NAME in an address, so that it stays one segment of the path."""

    def to_python(self, value: str) -> str:
        return value.replace(":", "/", 1)

    def to_url(self, value: str) -> str:
        return super().to_url(value.replace("/", ":", 1))


def named_kind(word: str, group: str | None = None) -> Kind:
    """With a group, even a blank one, the kind must be in it: two groups can each have a kind of one name."""
    reader = store().reader
    if group is None:
        return reader.catalog().named(word)
    try:
        return reader.kind(group, word)
    except UnknownKind:
        with suppress(UnknownKind):
            kind = reader.catalog().named(f"{word}.{group}" if group and "." not in word else word)
            if kind.group == group:
                return kind
        raise


def named_object() -> tuple[Kind, str | None, str]:
    word, namespace, name = (request.args.get(key, "").strip() for key in ("kind", "namespace", "name"))
    if not word or not name:
        raise BadInput("the address needs a kind and a name, as in ?kind=ConfigMap&namespace=shop&name=old-settings")
    kind = named_kind(word, request.args.get("group"))
    if kind.namespaced and not namespace:
        raise BadInput(f"a {kind.kind} lives in a namespace; give that too")
    return kind, namespace if kind.namespaced else None, name

"""Finds what may be names in free text: arguments, annotations, addresses, embedded YAML."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cleaner.api.names import LAST_APPLIED, PREFIX
from cleaner.api.objects import Obj
from cleaner.selection.unused.paths import each

MAX_NAME = 253
_WORD = re.compile(r"[A-Za-z0-9]+(?:[-.]+[A-Za-z0-9]+)*")
# The name of a role can also hold colons and underscores.
_ROLE_WORD = re.compile(r"[A-Za-z0-9]+(?:[-.:_]+[A-Za-z0-9]+)*")
_ESCAPE = re.compile(r"\\[nrt]|%[0-9A-F]{2}")
# These describe or copy the object that carries them, so they would name it, or what it once used.
_BOOKKEEPING = (
    LAST_APPLIED,
    f"{PREFIX}/",
    "meta.helm.sh/",
    "argocd.argoproj.io/tracking-id",
    "kapp.k14s.io/",
    "objectset.rio.cattle.io/",
    "config.k8s.io/owning-inventory",
    "config.kubernetes.io/",
)


def words(texts: Iterable[str]) -> set[str]:
    found = set(texts)
    text = "\n".join(found)
    text += "\n" + _ESCAPE.sub(" ", text) if _ESCAPE.search(text) else ""
    plain = set(_WORD.findall(text))
    found.update(plain, _ROLE_WORD.findall(text))
    for word in plain:
        if "." in word and len(word) <= 2 * MAX_NAME:
            found.update(_pieces(word))
    return found


def _pieces(word: str) -> Iterator[str]:
    """`db.shop.svc` names db in shop, and `site.example.com.crt` may name site.example.com."""
    parts = word.split(".")
    yield from parts
    for cut in range(1, len(parts)):
        yield from (".".join(parts[:cut]), ".".join(parts[cut:]))


def command_line(container: Obj) -> list[Any]:
    return [*each(container, "command"), *each(container, "args"), *each(container, "env.value")]


def telling(annotations: Mapping[str, str]) -> dict[str, str]:
    """Drops the annotations that only describe or copy their own object."""
    return {key: value for key, value in annotations.items() if not key.startswith(_BOOKKEEPING)}

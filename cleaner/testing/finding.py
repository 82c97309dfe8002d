"""Picks the CleanerTests out of a file that may hold other YAML."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cleaner.api.documents import Document, read_documents
from cleaner.api.errors import BadInput, did_you_mean
from cleaner.api.names import GROUP, TEST_KIND


def tests_in(file: Path, *, named: bool) -> Sequence[Document | BadInput]:
    """A file that cannot be read gives an error, if the user `named` it or it may hold a test."""
    try:
        return [document for document in read_documents(file) if _is_meant_as_test(document.value)]
    except BadInput as error:
        return [error] if named or _may_hold_test(file) else []


def _is_meant_as_test(value: object) -> bool:
    """A test with a misspelt kind must be refused, since skipping it would look like a pass."""
    if not isinstance(value, dict):
        return False
    kind, ours = str(value.get("kind")), GROUP in str(value.get("apiVersion"))
    near = ours and kind.lower().startswith("cleaner") and did_you_mean(kind.lower().removeprefix("cleaner"), ["test"])
    return kind.lower() == TEST_KIND.lower() or bool(near) or ("expect" in value and (ours or "cleaners" in value))


def _may_hold_test(file: Path) -> bool:
    """A folder can also hold templates and large dumps, which cannot be read either."""
    with suppress(OSError):
        # Without its zero bytes, UTF-16 can be searched too.
        return bool(re.search(rb"(?im)cleanertest\b|^expect:", file.read_bytes().replace(b"\0", b"")))
    return True

"""Reads Cleaners from files, and reports each problem with its file and line."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cleaner.api.cleaner import Cleaner
from cleaner.api.documents import Document, read_documents
from cleaner.api.errors import BadInput, InvalidCleaner, Problem
from cleaner.api.names import GROUP, TEST_KIND
from cleaner.api.namespaced_cleaner import KIND
from cleaner.validation import load_cleaner


def cleaner_documents(paths: Sequence[Path], namespace: Callable[[], str | None] = lambda: None) -> list[Document]:
    """Returns the Cleaners in the files. Other objects, such as a Cleaner's Secret or its tests, are skipped.

    `namespace` gives that of a NamespacedCleaner which names none.
    """
    documents = [document for path in paths for document in read_documents(path) if not _is_other(document.value)]
    if not documents:
        raise BadInput(f"there is no Cleaner in {', '.join(map(str, paths))}; it needs kind: Cleaner")
    for value in (document.value for document in documents):
        metadata = value.get("metadata") if isinstance(value, dict) and value.get("kind") == KIND else None
        if isinstance(metadata, dict) and not metadata.get("namespace"):
            metadata["namespace"] = namespace()
    return documents


def load_document(document: Document) -> Cleaner:
    if not isinstance(document.value, dict):
        raise InvalidCleaner([Problem((), "this is not a Cleaner; it needs apiVersion, kind, metadata and spec")])
    return load_cleaner(document.value)


def located(document: Document, problems: Iterable[Problem]) -> list[str]:
    return document.located(problems)


def _is_other(value: object) -> bool:
    if not isinstance(value, dict) or not isinstance(value.get("kind"), str) or "apiVersion" not in value:
        return False
    kind = value["kind"]
    ours = kind.lower() in ("cleaner", KIND.lower()) or GROUP in str(value["apiVersion"])
    return kind in ("Report", "NamespacedReport", TEST_KIND) or not ours


@contextmanager
def located_in(document: Document | None) -> Iterator[None]:
    """Gives the problems of an invalid Cleaner their file and line."""
    try:
        yield
    except InvalidCleaner as error:
        raise (BadInput("\n".join(located(document, error.problems))) if document else error) from None

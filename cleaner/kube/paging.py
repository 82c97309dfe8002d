"""Reads a list a page at a time, so that the pages together are one consistent snapshot.

A `continue` token expires after some minutes, and the server then answers 410. The list is read again from the start,
skipping the objects that the caller already has. That is consistent only if none of those has changed or been deleted.
Otherwise the caller holds a mixture that never existed: `keepNewest` could count a deleted object beside its
replacement, and `unused` could miss a reference that moved. So the caller gets `ListChanged`, and must discard its
results.
"""

from array import array
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from cleaner.api.objects import Kind, Obj
from cleaner.kube.errors import ApiError

LIST_ATTEMPTS = 3
# Gives the server's answer to a `continue` token, or to None for the first page.
ReadPage = Callable[[str | None], Obj]
T = TypeVar("T")


class ListChanged(ApiError):
    def __init__(self, kind: Kind) -> None:
        super().__init__(410, f"the list of {kind} expired halfway, and objects that were already read have changed")


def starting_over(read: Callable[[], T]) -> T:
    """Calls `read` again after `ListChanged`. It must write nothing, and keep nothing from one call to the next."""
    for _ in range(LIST_ATTEMPTS - 1):
        with suppress(ListChanged):
            return read()
    return read()


def whole_list(kind: Kind, read: ReadPage) -> Iterator[list[Obj]]:
    """Yields each object once. The pages are consistent only if the last one arrives without an error."""
    names, versions = array("q"), array("q")  # Hashes of what the caller has, since the objects are not kept.
    for attempt in range(1, LIST_ATTEMPTS + 1):
        expected = dict(zip(names, versions, strict=True))
        try:
            for items in _pages(kind, read):
                new = [item for item in items if not _take(expected, item, kind)] if expected else items
                names.extend(map(_name, new))
                versions.extend(map(_version, new))
                yield new
        except ApiError as error:
            if error.code != 410 or isinstance(error, ListChanged) or attempt == LIST_ATTEMPTS:
                raise
        else:
            if expected:
                raise ListChanged(kind)
            return


def _take(expected: dict[int, int], obj: Obj, kind: Kind) -> bool:
    """Whether the caller already has the object. If so, it is removed from `expected`."""
    version = expected.pop(_name(obj), None)
    if version not in (None, _version(obj)):
        raise ListChanged(kind)
    return version is not None


def _name(obj: Obj) -> int:
    return hash((obj["metadata"].get("namespace"), obj["metadata"].get("name")))


def _version(obj: Obj) -> int:
    return hash((obj["metadata"].get("uid"), obj["metadata"].get("resourceVersion")))


def _pages(kind: Kind, read: ReadPage) -> Iterator[list[Obj]]:
    identity = {"apiVersion": kind.api_version, "kind": kind.kind}
    page = _page(kind, read, None)
    # The server prepares the next page while the caller works on this one.
    with ThreadPoolExecutor(1) as ahead:
        while True:
            token, items = page["metadata"].get("continue"), page.get("items") or []
            following = ahead.submit(_page, kind, read, token) if token else None
            for item in items:
                item.update(identity)
            yield items
            if following is None:
                return
            page = following.result()


def _page(kind: Kind, read: ReadPage, token: str | None) -> Obj:
    try:
        page = read(token)
        if not _is_list(page, kind):
            raise ApiError(0, "the answer is not a list")
        if token and page["metadata"].get("continue") == token:
            raise ApiError(0, "the API server gives the same page again")
    except ApiError as error:
        raise error.during(f"the list of {kind} broke off halfway" if token else f"cannot list {kind}") from None
    return page


def _is_list(page: Obj, kind: Kind) -> bool:
    if not is_object(page) or page.get("kind") == "Status":
        return False
    if "items" not in page:
        # Kubernetes 1.30.3 leaves `items` out of some empty lists. Such an answer must name the list that it is.
        return page.get("kind") in (f"{kind.kind}List", "PartialObjectMetadataList")
    return page["items"] is None or (isinstance(page["items"], list) and all(map(is_object, page["items"])))


def is_object(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("metadata"), dict)

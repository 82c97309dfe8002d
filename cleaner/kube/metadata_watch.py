"""Lists and watches the metadata of one kind. It holds one page or one event at a time, however large the kind is."""

from collections.abc import Iterator
from contextlib import closing
from urllib.parse import urlencode

import urllib3

from cleaner.api.objects import Kind, Obj
from cleaner.kube.cluster import METADATA, METADATA_LIST, Cluster
from cleaner.kube.decoding import decode
from cleaner.kube.errors import ApiError

PAGE_SIZE = 100  # One object's annotations can have 256 KiB.
WATCH_SECONDS = 300


class MetadataWatch:
    """Call `listed`, and then `events` again and again. After an error, begin with `listed`."""

    def __init__(self, cluster: Cluster, kind: Kind) -> None:
        self._cluster, self._identity = cluster, {"apiVersion": kind.api_version, "kind": kind.kind}
        self._path, self._version = f"/apis/{kind.api_version}/{kind.plural}", ""

    def listed(self) -> Iterator[Obj]:
        connection, query = self._cluster.connection, dict[str, object](limit=PAGE_SIZE)
        while True:
            data = connection.request(
                "GET", self._path, self._cluster.request_policy, query=query, accept=METADATA_LIST
            )
            page = decode(data, above=2)
            yield from (item | self._identity for item in page.get("items") or ())
            self._version = page["metadata"]["resourceVersion"]
            if not (token := page["metadata"].get("continue")):
                return
            query["continue"] = token

    def events(self) -> Iterator[tuple[str, Obj]]:
        """Yields the type and the object of each change, until the server ends the watch."""
        try:
            with closing(self._open()) as answer:
                self._cluster.connection.observe("GET", answer.status)
                if answer.status != 200:
                    raise ApiError(answer.status, f"the API server refused the watch with {answer.status}")
                for line in _lines(answer):
                    event = decode(line, above=1)
                    if event["type"] == "ERROR":
                        raise ApiError(event["object"].get("code") or 0, str(event["object"].get("message")))
                    self._version = event["object"]["metadata"]["resourceVersion"]
                    if event["type"] != "BOOKMARK":
                        yield event["type"], event["object"] | self._identity
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            raise ApiError(0, f"the watch broke off with {type(error).__name__}") from None

    def _open(self) -> urllib3.BaseHTTPResponse:
        credentials = self._cluster.connection.credentials
        credentials.refresh()
        query = {"watch": 1, "allowWatchBookmarks": 1, "timeoutSeconds": WATCH_SECONDS}
        return credentials.pool.urlopen(
            "GET",
            f"{credentials.server}{self._path}?{urlencode(query | {'resourceVersion': self._version})}",
            headers=urllib3.HTTPHeaderDict([("Accept", METADATA), ("User-Agent", "cleaner"), *credentials.headers()]),
            timeout=urllib3.Timeout(connect=10, read=WATCH_SECONDS + 30),
            retries=False,
            redirect=False,
            preload_content=False,
        )


def _lines(answer: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
    rest = b""
    while piece := answer.read1(1 << 16):
        *lines, rest = (rest + piece).split(b"\n")
        yield from filter(None, lines)

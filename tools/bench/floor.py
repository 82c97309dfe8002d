"""The baseline: the least that a Python program can do for the same work, with only the standard library.

Usage: floor.py list|delete PORT CA_FILE TOKEN NAMESPACE
"""

import json
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPSConnection
from urllib.parse import quote

CONNECTIONS = 32


def main(work: str, port: str, authority: str, token: str, namespace: str) -> None:
    context, path = ssl.create_default_context(cafile=authority), f"/api/v1/namespaces/{namespace}/configmaps"

    def call(connection: HTTPSConnection, method: str, url: str) -> bytes:
        connection.request(method, url, headers={"Authorization": f"Bearer {token}"})
        answer = connection.getresponse()
        if answer.status != 200:
            raise RuntimeError(f"{method} {url}: {answer.status}")
        return answer.read()

    def delete(share: list[str]) -> None:
        connection = HTTPSConnection("127.0.0.1", int(port), context=context)
        for name in share:
            call(connection, "DELETE", f"{path}/{name}")

    lister, names, more = HTTPSConnection("127.0.0.1", int(port), context=context), list[str](), ""
    while True:
        page = json.loads(call(lister, "GET", f"{path}?limit=500&continue={quote(more)}"))
        names += (item["metadata"]["name"] for item in page["items"])
        if not (more := page["metadata"].get("continue")):
            break
    if work == "delete":
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(delete, (names[start::CONNECTIONS] for start in range(CONNECTIONS))))


if __name__ == "__main__":
    main(*sys.argv[1:])

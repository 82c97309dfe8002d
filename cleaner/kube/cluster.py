"""The API client. It lists, reads and writes objects as plain dicts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from urllib.parse import quote

import urllib3

from cleaner.api.catalog import NAMESPACE, POD, RELEASE, SECRET, Catalog
from cleaner.api.names import FIELD_MANAGER
from cleaner.api.objects import FLATTENED, TOO_DEEP, Kind, Meta, Obj, flattened
from cleaner.api.selectors import format_fields
from cleaner.helm import view
from cleaner.kube.confinement import check_path
from cleaner.kube.connection import JSON, Connection, RequestPolicy
from cleaner.kube.credentials import Credentials, Target
from cleaner.kube.deadline import Deadline
from cleaner.kube.decoding import decode
from cleaner.kube.discovery import Discovery
from cleaner.kube.errors import ApiError
from cleaner.kube.paging import ListChanged, is_object, whole_list
from cleaner.kube.read_ahead import read_ahead
from cleaner.kube.schema import Schema
from cleaner.kube.shared_reads import ListKey, Share
from cleaner.kube.source import Selector

PAGE_SIZE = 500
METADATA_PAGE_SIZE = 2000
MAX_LOG_BYTES = 1 << 20
METADATA_LIST = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
METADATA = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{JSON}"


def connect(target: Target) -> Cluster:
    connection = Connection(Credentials(target))
    return Cluster(connection, Discovery(connection))


@dataclass(frozen=True)
class Cluster:
    """Safe to share between threads. The methods that return a Cluster give views on the same connections."""

    connection: Connection
    discovery: Discovery
    request_policy: RequestPolicy = field(default_factory=RequestPolicy)
    share: Share | None = None
    live = True

    def sharing(self, share: Share | None) -> Cluster:
        return replace(self, share=share)

    def as_account(self, namespace: str, name: str, *, confined: bool = False) -> Cluster:
        policy = replace(self.request_policy, impersonate=f"system:serviceaccount:{namespace}:{name}")
        account = replace(self, request_policy=policy)
        return account.confined_to(namespace) if confined else account

    def confined_to(self, namespace: str) -> Cluster:
        """Returns a client that sends no request for anything outside the namespace, whatever its rights are."""
        return replace(self, request_policy=replace(self.request_policy, confined_to=namespace))

    def working_for(self, namespace: str | None) -> Cluster:
        """Returns a client whose errors may be shown to the users of that namespace."""
        return replace(self, request_policy=replace(self.request_policy, shown_in=namespace))

    def before_each_write(self, before_write: Callable[[], None] | None) -> Cluster:
        old = self.request_policy
        rest = old.attempts, old.timeout, old.affects_secret, old.deadline, old.hung_attempts
        scope = old.confined_to, old.shown_in
        return Cluster(self.connection, self.discovery, RequestPolicy(old.impersonate, before_write, *rest, *scope))

    def until(self, deadline: Deadline) -> Cluster:
        return replace(self, request_policy=replace(self.request_policy, deadline=deadline))

    def hanging_at_most(self, attempts: int) -> Cluster:
        """Returns a client that gives a request up once this many of its attempts have hung."""
        return replace(self, request_policy=replace(self.request_policy, hung_attempts=attempts))

    def affecting(self, others: Iterable[Meta]) -> Cluster:
        """Returns a client for writes that affect these objects too. If one is a Secret, a refusal may quote it."""
        if all(meta.ref.group_kind != SECRET.group_kind for meta in others):
            return self
        return replace(self, request_policy=replace(self.request_policy, affects_secret=True))

    def impatient(self, seconds: float) -> Cluster:
        """Returns a client that makes one attempt at each request, with this timeout. Leases and probes use it."""
        return replace(
            self, request_policy=replace(self.request_policy, attempts=1, timeout=urllib3.Timeout(total=seconds))
        )

    def username(self) -> str:
        """Who the API server takes this client for. Every user may ask."""
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
        answer = self._json("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body=review)
        if not (name := ((answer.get("status") or {}).get("userInfo") or {}).get("username")):
            raise ApiError(0, "the API server's answer does not name the user")
        return str(name)

    def catalog(self) -> Catalog:
        return self.share.catalog(self._discover) if self.share else self._discover()

    def _discover(self) -> Catalog:
        return self.discovery.catalog(self.request_policy.deadline)

    def kind(self, group: str, kind: str, version: str | None = None) -> Kind:
        return self.discovery.kind(group, kind, version, self.request_policy.deadline)

    def schema(self, kind: Kind) -> Schema | None:
        return Schema(view.SCHEMA, {}) if kind is RELEASE else self.discovery.schema(kind, self.request_policy.deadline)

    def pages(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        labels: Selector = (),
        fields: Selector = (),
        metadata_only: bool = False,
        cached: bool = False,
    ) -> Iterator[list[Obj]]:
        """With `cached`, one page from the server's cache, which may be a little behind."""
        if kind is RELEASE:
            yield from view.release_pages(self, namespace, labels, fields)
            return
        query: Obj = {"resourceVersion": 0} if cached else {"limit": METADATA_PAGE_SIZE if metadata_only else PAGE_SIZE}
        if labels:
            query["labelSelector"] = ",".join(map(str, labels))
        if fields:
            query["fieldSelector"] = format_fields(fields)
        path, accept = _path(kind, namespace), METADATA_LIST if metadata_only else JSON
        if self.request_policy.confined_to:  # Here too, since a shared read makes no request.
            check_path(path, self.request_policy.confined_to)
        pages = self._pages(kind, path, accept, query)
        if self.share and not cached:
            selectors = query.get("labelSelector"), query.get("fieldSelector")
            pages = self.share.pages(ListKey(self.request_policy.impersonate, path, *selectors, metadata_only), pages)
        yield from pages

    def _pages(self, kind: Kind, path: str, accept: str, query: Obj) -> Iterator[list[Obj]]:
        pages = whole_list(kind, partial(self._page, path, accept, query))
        try:
            # If this list has expired before, read its pages first, since the caller is likely to be slow again.
            if (path, accept) in self.connection.expired_lists:
                yield from read_ahead(pages)
            yield from pages
        except ListChanged:
            self.connection.expired_lists.add((path, accept))
            raise

    def _page(self, path: str, accept: str, query: Obj, token: str | None) -> Obj:
        which = path, accept, query.get("labelSelector"), query.get("fieldSelector")
        query = query | {"continue": token} if token else query
        get = partial(self.connection.request, "GET", path, self.request_policy, accept=accept)

        def request(limit: int, most_bytes: int | None) -> bytes:
            return get(query=query | {"limit": limit}, most_bytes=most_bytes)

        data = self.connection.page_sizes.read(which, query["limit"], request) if "limit" in query else get(query=query)
        return _decoded("GET", data, above=2)

    def get(self, kind: Kind, namespace: str | None, name: str) -> Obj | None:
        if kind is RELEASE:
            return view.get_release(self, namespace, name)
        # Every run reads the operator's Namespace, for its dates.
        if self.share and kind.group_kind == NAMESPACE.group_kind and not self.request_policy.confined_to:
            key = ListKey(self.request_policy.impersonate, _path(kind, None, name), None, None, metadata_only=False)
            return self.share.one(key, partial(self._get, kind, None, name))
        return self._get(kind, namespace, name)

    def _get(self, kind: Kind, namespace: str | None, name: str) -> Obj | None:
        try:
            return self._object("GET", _path(kind, namespace, name))
        except ApiError as error:
            if error.code != 404:
                raise
            # Treating any 404 as "absent" could hide a Namespace's markers or a Report's history.
            if error.says_absent(name) or not self._discover().get(*kind.group_kind, kind.version):
                return None
            raise ApiError(503, f"cannot read {kind} {name}, though the kind is served: {error}") from None

    def log(self, namespace: str, pod: str, container: str, *, tail_lines: int, previous: bool) -> str:
        query = {"container": container, "tailLines": tail_lines, "limitBytes": MAX_LOG_BYTES}
        query["previous"] = str(previous).lower()
        path = _path(POD, namespace, pod, "log")
        return self.connection.request("GET", path, self.request_policy, query=query, accept="*/*").decode(
            errors="replace"
        )

    def create(self, kind: Kind, obj: Obj, *, dry_run: bool = False, brief: bool = False) -> Obj:
        """With `brief`, the answer holds only metadata."""
        path, accept = _path(kind, obj["metadata"].get("namespace")), METADATA if brief else JSON
        return self._object("POST", path, query=_write_query(dry_run), body=_writable(obj), accept=accept)

    def update(
        self, kind: Kind, obj: Obj, *, dry_run: bool = False, brief: bool = False, manager: str = FIELD_MANAGER
    ) -> Obj:
        """The resourceVersion and UID in `obj` are the preconditions."""
        path, accept = (
            _path(kind, obj["metadata"].get("namespace"), obj["metadata"]["name"]),
            METADATA if brief else JSON,
        )
        return self._object("PUT", path, query=_write_query(dry_run, manager), body=_writable(obj), accept=accept)

    def patch(
        self,
        kind: Kind,
        namespace: str | None,
        name: str,
        patch: Obj | list[Obj],
        *,
        subresource: str | None = None,
        dry_run: bool = False,
    ) -> Obj:
        """A map is a merge patch, a list a JSON Patch."""
        content_type = f"application/{'json' if isinstance(patch, list) else 'merge'}-patch+json"
        path = _path(kind, namespace, name, subresource)
        return self._object("PATCH", path, query=_write_query(dry_run), body=patch, content_type=content_type)

    def delete(self, kind: Kind, meta: Meta, options: Obj | None = None, *, evict: bool = False) -> Obj:
        """Deletes the object if its UID and resourceVersion still match. Returns it if it remains, else a Status."""
        ref = meta.ref
        if not (ref.uid and meta.resource_version):
            raise ApiError(400, f"{ref} has no UID or resourceVersion, so it cannot be deleted safely")
        body = {**(options or {}), "preconditions": {"uid": ref.uid, "resourceVersion": meta.resource_version}}
        if not evict:
            return self._json("DELETE", _path(kind, ref.namespace, ref.name), body=body)
        metadata = {"namespace": ref.namespace, "name": ref.name}
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": body}
        return self._json("POST", _path(kind, ref.namespace, ref.name, "eviction"), body=eviction)

    def _object(self, method: str, path: str, **more: Any) -> Obj:
        answer = self._json(method, path, **more)
        if not is_object(answer) or (answer.get("apiVersion"), answer.get("kind")) == ("v1", "Status"):
            raise ApiError(0, "the API server's answer is not the object", maybe_done=method != "GET")
        return answer

    def _json(self, method: str, path: str, **more: Any) -> Obj:
        return _decoded(method, self.connection.request(method, path, self.request_policy, **more))


def _decoded(method: str, data: bytes, above: int = 0) -> Obj:
    try:
        answer = decode(data, above=above)
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise ApiError(0, "the API server's answer broke off or is not JSON", maybe_done=method != "GET")
    return answer


def _writable(obj: Obj) -> Obj:
    """A flattened part must never replace the real one. The server keeps managedFields if a write leaves them out."""
    if not (parts := flattened(obj)):
        return obj
    metadata = obj["metadata"]
    if "body" in parts:
        raise ApiError(400, f"{obj.get('kind')} {metadata.get('name')} {TOO_DEEP}, so it cannot be written")
    return obj | {"metadata": {key: metadata[key] for key in metadata if key not in (FLATTENED, "managedFields")}}


def _write_query(dry_run: bool, manager: str = FIELD_MANAGER) -> Obj:
    return {"fieldManager": manager} | ({"dryRun": "All"} if dry_run else {})


def _path(kind: Kind, namespace: str | None, name: str | None = None, subresource: str | None = None) -> str:
    if name in ("", ".", "..") or (name and kind.namespaced and not namespace):
        raise ApiError(400, f"{name!r} does not name one {kind}")
    path = f"/apis/{kind.api_version}" if kind.group else f"/api/{kind.version}"
    if kind.namespaced and namespace:
        path += f"/namespaces/{quote(namespace, safe='')}"
    path += f"/{kind.plural}"
    if name:
        path += f"/{quote(name, safe='')}"
    return f"{path}/{subresource}" if subresource else path

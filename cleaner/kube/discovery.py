"""Asks the API server for its kinds and their schemas, and caches the answers for all runs to share."""

import time
from collections.abc import Iterator

import orjson

from cleaner.api.catalog import Catalog
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Kind, Obj
from cleaner.kube.connection import Connection, RequestPolicy
from cleaner.kube.deadline import Deadline
from cleaner.kube.errors import ApiError
from cleaner.kube.head_start import HeadStart
from cleaner.kube.schema import Schema, definitions_of, schema_of

FRESH_FOR = 30.0
# Aggregated discovery marks an API that is down as stale, so it cannot be mistaken for one that has no kinds.
_AGGREGATED = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList" for version in ("v2", "v2beta1")
)
# Discovery gives these the verb `list`, but they store nothing: the server answers a list with a Status.
_NOT_LISTS = frozenset({("project.openshift.io", "ProjectRequest")})


class Discovery:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._catalog, self._read_at = Catalog(()), -FRESH_FOR
        self._definitions: dict[str, tuple[str, Obj]] = {}
        self._head_start = HeadStart(5)

    def catalog(self, deadline: Deadline | None = None) -> Catalog:
        kinds: list[Kind] = []
        unavailable = []
        for group in (*self._groups("/api", deadline), *self._groups("/apis", deadline)):
            name = group.get("metadata", {}).get("name", "")
            for version in group.get("versions") or ():
                if version.get("freshness") == "Stale":
                    unavailable.append(f"{name}/{version['version']}")
                else:
                    kinds += _kinds(name, version)
        catalog = Catalog(kinds, unavailable)
        self._catalog, self._read_at = catalog, time.monotonic()
        return catalog

    def kind(self, group: str, kind: str, version: str | None, deadline: Deadline | None = None) -> Kind:
        if time.monotonic() - self._read_at < FRESH_FOR and (found := self._catalog.get(group, kind, version)):
            return found
        return self.catalog(deadline).find(group, kind, version)

    def schema(self, kind: Kind, deadline: Deadline | None = None) -> Schema | None:
        """A document's address holds its hash, so each is read once."""
        path = f"apis/{kind.api_version}" if kind.group else f"api/{kind.version}"
        address = self._read("/openapi/v3", deadline)["paths"].get(path, {}).get("serverRelativeURL")
        if address is None:
            return None
        with self._head_start.taken(deadline):
            if self._definitions.get(path, ("",))[0] != address:
                self._definitions[path] = address, definitions_of(self._read(f"/openapi/v3/{path}", deadline))
            return schema_of(kind, self._definitions[path][1])

    def _groups(self, path: str, deadline: Deadline | None) -> list[Obj]:
        answer = self._read(path, deadline, _AGGREGATED + ",application/json")
        if answer.get("kind") != "APIGroupDiscoveryList":
            raise CleanerError("the API server has no aggregated discovery; it needs Kubernetes 1.29 or later")
        return list(answer.get("items") or ())

    def _read(self, path: str, deadline: Deadline | None, accept: str = "application/json") -> Obj:
        policy = RequestPolicy(deadline=deadline)
        try:
            return dict(orjson.loads(self._connection.request("GET", path, policy, accept=accept)))
        except ApiError as error:
            raise error.during(f"cannot read {path}") from None
        except (ValueError, TypeError):
            raise ApiError(0, f"cannot read {path}: the API server's answer broke off or is not JSON") from None


def _kinds(group: str, version: Obj) -> Iterator[Kind]:
    for resource in version.get("resources") or ():
        if kind := (resource.get("responseKind") or {}).get("kind"):
            verbs, short_names = frozenset(resource.get("verbs") or ()), tuple(resource.get("shortNames") or ())
            if (group, kind) in _NOT_LISTS:
                verbs -= {"list"}
            namespaced = resource["scope"] == "Namespaced"
            yield Kind(group, version["version"], kind, resource["resource"], namespaced, verbs, short_names)

"""Asks the API server, before a restore starts, which objects the caller's rights cannot restore.

It uses access reviews. A dry run cannot be made for an object whose Namespace or CRD is not back yet.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import product

from cleaner.api.catalog import CRD, is_release
from cleaner.api.errors import CleanerError
from cleaner.api.objects import GroupKind, Obj, Ref, ref_of
from cleaner.kube.access import is_allowed
from cleaner.kube.cluster import Cluster
from cleaner.restore.choice import Chosen
from cleaner.restore.order import defined_kind
from cleaner.restore.references import stands_for

_RBAC = "rbac.authorization.k8s.io"
_ROLES = {"Role": "roles", "ClusterRole": "clusterroles"}


class Rights:
    def __init__(self, cluster: Cluster, loaded: Sequence[tuple[Chosen, Obj]]) -> None:
        self._cluster = cluster
        self._coming = {chosen.ref.place: obj for chosen, obj in loaded}
        crds = (obj for chosen, obj in loaded if chosen.ref.group_kind == CRD.group_kind)
        self._plurals: dict[GroupKind, str] = {defined_kind(crd): crd["spec"]["names"]["plural"] for crd in crds}
        self._allowed = cache(self._ask)

    def lacking(self, chosen: Chosen, obj: Obj) -> str | None:
        """Returns the right that is missing, in words. Raises a CleanerError if the server cannot be asked."""
        if is_release(ref := chosen.ref):
            return None  # Only its members and records are written.
        group, place = ref.group_kind[0], f" in {ref.namespace}" if ref.namespace else ""
        plural = self._plurals.get(ref.group_kind) or self._cluster.kind(*ref.group_kind).plural
        if not self._may("get", group, plural, ref.namespace, ref.name):
            return f"it needs the right to get {plural}{place}"
        verb, name = ("update", ref.name) if chosen.transformed else ("create", "")
        if not self._may(verb, group, plural, ref.namespace, name):
            why: str | None = f"it needs the right to {verb} {plural}{place}"
        else:
            why = self._escalation(obj) if group == _RBAC else None
        return why if why and (chosen.transformed or not self._in_place(ref)) else None

    def _escalation(self, obj: Obj) -> str | None:
        """Kubernetes lets nobody write a role or a binding that grants more than they hold."""
        ref = ref_of(obj)
        role: Obj | None
        if ref.kind in _ROLES:
            # The server does not know the name yet when it authorizes a create.
            verb, plural, name, role = "escalate", _ROLES[ref.kind], "", obj
        else:
            kind, name = obj["roleRef"]["kind"], obj["roleRef"]["name"]
            verb, plural, role = "bind", _ROLES[kind], self._role(kind, ref.namespace if kind == "Role" else None, name)
        if self._may(verb, _RBAC, plural, ref.namespace, name):
            return None
        if role is None:
            return None  # We cannot tell.
        if role is obj and obj.get("aggregationRule") and not self._may("*", "*", "*", None, ""):
            return f"it aggregates roles, so it needs the right to {verb} {plural}"
        if beyond := next(self._not_held(role, ref.namespace), None):
            return f"it grants {beyond}, so it needs that right too, or the right to {verb} {plural}"
        return None

    def _not_held(self, role: Obj, namespace: str | None) -> Iterator[str]:
        for rule in role.get("rules") or ():
            verbs, groups, resources = (rule.get(key) or () for key in ("verbs", "apiGroups", "resources"))
            for verb, group, resource, name in product(verbs, groups, resources, rule.get("resourceNames") or [""]):
                if not self._may(verb, group, resource, namespace, name):
                    yield f"{verb} on {resource}{f'.{group}' * bool(group)}"
            for verb, path in product(verbs, rule.get("nonResourceURLs") or ()):
                if not self._allowed("nonResourceAttributes", verb=verb, path=path):
                    yield f"{verb} on {path}"

    def _role(self, kind: str, namespace: str | None, name: str) -> Obj | None:
        with suppress(CleanerError):
            coming = self._coming.get((_RBAC, kind, namespace or "", name))
            return coming or self._cluster.get(self._cluster.kind(_RBAC, kind), namespace, name)
        return None

    def _in_place(self, ref: Ref) -> bool:
        with suppress(CleanerError):
            live = self._cluster.get(self._cluster.kind(*ref.group_kind), ref.namespace, ref.name)
            return live is not None and stands_for(live, ref.uid) and not live["metadata"].get("deletionTimestamp")
        return False

    def _may(self, verb: str, group: str, resource: str, namespace: str | None, name: str) -> bool:
        """Asks the widest question first, whose answer serves for most objects."""
        plural, _, subresource = resource.partition("/")
        asked = {"verb": verb, "group": group, "resource": plural, "subresource": subresource}
        scopes = (("", ""), (namespace or "", ""), (namespace or "", name))
        return any(self._allowed("resourceAttributes", **asked, namespace=where, name=which) for where, which in scopes)

    def _ask(self, field: str, **attributes: str) -> bool:
        return is_allowed(self._cluster, {field: attributes})

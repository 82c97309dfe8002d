"""Defines what unused means for each kind.

These tests apply to an object that nothing refers to and no convention covers. It must also have no living owner.
"""

from collections.abc import Callable
from dataclasses import dataclass

from cleaner.api.objects import Obj
from cleaner.kube.source import Selector
from cleaner.selection.unused import kinds
from cleaner.selection.unused.conventions import is_conventional
from cleaner.selection.unused.index import Index
from cleaner.selection.unused.kinds import ANY, Place
from cleaner.selection.unused.labels import selector_of
from cleaner.selection.unused.lookup import Lookup, Unreadable
from cleaner.selection.unused.paths import each, one
from cleaner.selection.unused.readers import account_of
from cleaner.selection.unused.rights import DEFAULT_ROLES
from cleaner.selection.unused.storage import class_of


@dataclass(slots=True)
class Case:
    obj: Obj
    place: Place
    index: Index
    lookup: Lookup

    def selects_pods(self, selector: Selector) -> bool:
        namespace, templates = self.place.namespace, self.index.templates
        return self.index.pods.match(namespace, selector) or any(templates.match(n, selector) for n in (namespace, ANY))


# What was checked, in words, if the object is unused. None if it is in use.
Meaning = Callable[[Case], str | None]

# With one of these in an annotation's key, the Ingress controller can answer without a backend.
_ANSWERS_ITSELF = ("redirect", "snippet", "default-backend", "/actions.", "mergeable-ingress-type", "/group.name")
_AUTHENTICATION_READER = "kube-system", "extension-apiserver-authentication-reader"


def _unnamed(checked: str) -> Meaning:
    return lambda case: checked


def _claim(case: Case) -> str | None:
    stem, _, ordinal = case.place.name.rpartition("-")
    if ordinal.isdecimal() and (case.place.namespace, stem) in case.index.claim_stems:
        return None
    return "no Pod, Pod template, StatefulSet, other PVC or custom resource uses it"


def _volume(case: Case) -> str | None:
    phase, claim = one(case.obj, "status.phase"), one(case.obj, "spec.claimRef")
    if phase == "Bound":
        return None
    if not claim:
        awaited = case.index.classes_with_unbound_claims & case.index.classes_that_bind_late
        return None if class_of(case.obj) in awaited else "no PVC is bound to it, names it or waits for it"
    namespace, name = claim.get("namespace") or "default", claim.get("name", "")
    reserved = not claim.get("uid") and phase not in ("Released", "Failed")
    if reserved or case.lookup.exists("", kinds.CLAIM, namespace, name, claim.get("uid")):
        return None
    return f"its PVC {namespace}/{name} is gone, and no other PVC, attachment or custom resource names it"


def _priority_class(case: Case) -> str | None:
    checked = "it is not the default, and no Pod, Pod template, quota or custom resource names it"
    return None if case.obj.get("globalDefault") else checked


def _cluster_role(case: Case) -> str | None:
    checked = "no binding, role or custom resource names it, and it is not aggregated"
    return None if case.obj.get("aggregationRule") else checked


def _binding(case: Case) -> str | None:
    kind, name = one(case.obj, "roleRef.kind", ""), one(case.obj, "roleRef.name", "")
    if not _role_exists(case, kind, name):
        return f"its {kind} {name} does not exist"
    accounts = [account_of(subject, case.place.namespace) for subject in each(case.obj, "subjects")]
    # Users and groups live outside the cluster, so they are taken to exist.
    if any(account is None or _account_exists(case, *account) for account in accounts):
        return None
    return "its only subjects are ServiceAccounts that do not exist" if accounts else "it has no subjects"


def _role_exists(case: Case, kind: str, name: str) -> bool:
    """Manifests leave out the roles that the API server makes when it starts."""
    namespace, offline = case.place.namespace, not case.lookup.lister.source.live
    if kind == kinds.CLUSTER_ROLE:
        supplied = name in DEFAULT_ROLES or (offline and name.startswith("system:"))
    else:
        reserved = name.startswith("system:") and namespace in ("kube-system", "kube-public")
        supplied = offline and (reserved or (namespace, name) == _AUTHENTICATION_READER)
    return supplied or case.lookup.exists(kinds.RBAC, kind, namespace, name)


def _account_exists(case: Case, namespace: str, name: str) -> bool:
    """Manifests never have the control plane's own accounts."""
    left_out = namespace == "kube-system" and not case.lookup.lister.source.live
    if left_out and is_conventional(Place(kinds.ACCOUNT, namespace, name), {"metadata": {}}):
        return True
    return case.lookup.exists("", kinds.ACCOUNT, namespace, name)


def _service(case: Case) -> str | None:
    selector = selector_of(one(case.obj, "spec.selector", {}))
    if one(case.obj, "spec.type") == "ExternalName" or (selector and case.selects_pods(selector)):
        return None
    return (
        "it has no endpoints, selects no Pod or Pod template, "
        "and no Ingress, StatefulSet, webhook or custom resource names it"
    )


def _ingress(case: Case) -> str | None:
    backends = [*each(case.obj, "spec.defaultBackend"), *each(case.obj, "spec.rules.http.paths.backend")]
    names = [one(backend, "service.name") for backend in backends]
    keys = " ".join(one(case.obj, "metadata.annotations", {}))
    if not names or None in names or any(word in keys.replace("ssl-redirect", "") for word in _ANSWERS_ITSELF):
        return None
    if any(case.lookup.exists("", kinds.SERVICE, case.place.namespace, name) for name in names):
        return None
    return f"none of its backend Services exists: {', '.join(sorted(set(names)))}"


def _autoscaler(case: Case) -> str | None:
    target = one(case.obj, "spec.scaleTargetRef")
    if not target or case.lookup.target_exists(case.place.namespace, target):
        return None
    return f"its target {target.get('kind')} {target.get('name')} does not exist"


def _budget(case: Case) -> str | None:
    selector = one(case.obj, "spec.selector")
    used = selector is not None and case.selects_pods(selector_of(selector))
    return None if used else "it selects no Pod or Pod template"


def _network_policy(case: Case) -> str | None:
    """A policy for all Pods is the namespace's default, which must exist before the first Pod does."""
    selector = selector_of(one(case.obj, "spec.podSelector", {}))
    return None if not selector or case.selects_pods(selector) else "it selects no Pod or Pod template"


def _scaled(case: Case) -> str | None:
    if one(case.obj, "spec.replicas", 1) != 0 or one(case.obj, "status.replicas"):
        return None
    return "it is scaled to zero replicas, and no autoscaler or custom resource names it"


def _daemon_set(case: Case) -> str | None:
    status = case.obj.get("status")
    counts = "desiredNumberScheduled", "currentNumberScheduled", "numberMisscheduled"
    if not status or any(status.get(count) for count in counts):
        return None
    # Its status is all zeros until its controller has seen it.
    seen = status.get("observedGeneration", 0) >= one(case.obj, "metadata.generation", 1)
    if not seen and case.index.nodes.match("", selector_of(one(case.obj, "spec.template.spec.nodeSelector", {}))):
        return None
    return "no Node runs it or should run it"


def _job(case: Case) -> str | None:
    true = {
        condition.get("type") for condition in each(case.obj, "status.conditions") if condition.get("status") == "True"
    }
    if "Complete" in true or one(case.obj, "status.completionTime"):
        return "it has completed, and no CronJob or other owner holds it"
    return "it has failed for good, and no CronJob or other owner holds it" if "Failed" in true else None


def _pod(case: Case) -> str | None:
    phase = one(case.obj, "status.phase")
    return f"it has ended ({phase}), and no owner holds it" if phase in ("Succeeded", "Failed") else None


def _attachment(case: Case) -> str | None:
    for kind, path in (("Node", "spec.nodeName"), (kinds.VOLUME, "spec.source.persistentVolumeName")):
        if (name := one(case.obj, path)) and not case.lookup.exists("", kind, "", name):
            return f"its {kind} {name} does not exist"
    return None


def _definition(case: Case) -> str | None:
    group, kind, plural = (one(case.obj, f"spec.{path}", "") for path in ("group", "names.kind", "names.plural"))
    # A controller that watches the kind breaks without it, even while there are no objects.
    if any((group, name) in case.index.granted for name in (plural, kind, ANY)):
        return None
    if not case.lookup.serves(group, kind):
        raise Unreadable("it serves no version, so its objects cannot be listed")
    return None if case.lookup.any_of(group, kind) else "it has no objects, and no role or custom resource names it"


MEANINGS: dict[str, Meaning] = {
    kinds.CONFIG_MAP: _unnamed("no Pod, Pod template, ConfigMap, role, annotation or custom resource refers to it"),
    kinds.SECRET: _unnamed(
        "no Pod, Pod template, ServiceAccount, Ingress, volume, ConfigMap, role, annotation or custom resource "
        "refers to it"
    ),
    kinds.ACCOUNT: _unnamed("no Pod, Pod template, binding, token or custom resource refers to it"),
    kinds.CLAIM: _claim,
    kinds.VOLUME: _volume,
    kinds.STORAGE_CLASS: _unnamed(
        "it is not the default, and no PVC, claim template, volume, quota or custom resource names it"
    ),
    kinds.PRIORITY_CLASS: _priority_class,
    kinds.ROLE: _unnamed("no RoleBinding, role or custom resource names it"),
    kinds.CLUSTER_ROLE: _cluster_role,
    **dict.fromkeys(kinds.BINDINGS, _binding),
    kinds.SERVICE: _service,
    "Ingress": _ingress,
    "HorizontalPodAutoscaler": _autoscaler,
    "PodDisruptionBudget": _budget,
    "NetworkPolicy": _network_policy,
    **dict.fromkeys(kinds.SCALED, _scaled),
    "DaemonSet": _daemon_set,
    "Job": _job,
    "Pod": _pod,
    "VolumeAttachment": _attachment,
    kinds.CRD: _definition,
    kinds.NAMESPACE: _unnamed("it is empty but for what every namespace gets, and no custom resource names it"),
}
# For these, neither the meaning nor a convention looks beyond metadata.
JUDGED_BY_METADATA = frozenset(
    {kinds.CONFIG_MAP, kinds.ACCOUNT, kinds.CLAIM, kinds.STORAGE_CLASS, kinds.ROLE, kinds.NAMESPACE}
)

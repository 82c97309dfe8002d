"""Recognises changes to immutable fields, which need a replace, and checks whether the object can be replaced."""

import re

from cleaner.api.cleaner import CleanerSpec
from cleaner.api.namespaced_cleaner import confined_to
from cleaner.api.objects import GroupKind, Meta, Obj
from cleaner.api.viewable import VIEWABLE
from cleaner.kube.errors import ApiError
from cleaner.plan.cascade_guard import CascadeGuard
from cleaner.plan.intent import Foresight
from cleaner.policy.backups import NOT_VIEWABLE
from cleaner.policy.cascade import Fallout
from cleaner.policy.match import Match
from cleaner.policy.reasons import Reason

FLUX_FORCE = "kustomize.toolkit.fluxcd.io/force"
# The API server has no error code for an immutable field, and each kind words the error differently.
_REFUSAL = re.compile(
    r"immutable|may not change|may not be changed|cannot change|cannot be changed|updates to .* are forbidden", re.I
)
_RBAC = "rbac.authorization.k8s.io"
# The immutable fields that a scan knows without asking the server. A run always goes by the server's answer.
_KNOWN: dict[GroupKind, tuple[str, ...]] = {
    ("", "Secret"): ("type",),
    ("", "Service"): ("spec.clusterIP",),
    ("", "PersistentVolumeClaim"): ("spec.storageClassName", "spec.accessModes", "spec.volumeMode"),
    ("apps", "Deployment"): ("spec.selector",),
    ("apps", "DaemonSet"): ("spec.selector",),
    ("apps", "ReplicaSet"): ("spec.selector",),
    ("apps", "StatefulSet"): ("spec.selector", "spec.serviceName", "spec.podManagementPolicy"),
    ("batch", "Job"): ("spec.selector", "spec.completionMode", "spec.template.spec.containers"),
    (_RBAC, "RoleBinding"): ("roleRef",),
    (_RBAC, "ClusterRoleBinding"): ("roleRef",),
    ("storage.k8s.io", "StorageClass"): ("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"),
    ("scheduling.k8s.io", "PriorityClass"): ("value", "preemptionPolicy"),
}
_CAN_BE_FROZEN = (("", "ConfigMap"), ("", "Secret"))
# Kubernetes' own finalizers, which are removed promptly unless a volume is bound.
_SHORT_LIVED_FINALIZERS = {
    "kubernetes.io/pvc-protection",
    "kubernetes.io/pv-protection",
    "service.kubernetes.io/load-balancer-cleanup",
    "batch.kubernetes.io/job-tracking",
    "foregroundDeletion",
    "orphan",
}


def refused_fields(error: ApiError) -> str | None:
    """The fields that the server will not update, or None if it refused for another reason."""
    causes = [cause for cause in error.causes if _REFUSAL.search(_verdict(str(cause.get("message"))))]
    return ", ".join(dict.fromkeys(str(cause.get("field") or "a field") for cause in causes)) or None


def may_replace(spec: CleanerSpec, meta: Meta) -> bool:
    marked = (values.get(FLUX_FORCE, "").strip().lower() == "enabled" for values in (meta.annotations, meta.labels))
    return spec.force_replace or any(marked)


def hint(fields: str) -> str:
    return f"{fields} is immutable; set forceReplace: true to delete the object and create it again"


def finalizer_hold(obj: Obj) -> str | None:
    """Returns why the object is unsafe to replace, or None.

    A delete cannot be undone. If the object were still terminating when the run ended, nobody would create it again.
    """
    finalizers, spec = obj["metadata"].get("finalizers") or (), obj.get("spec") or {}
    if obj["metadata"].get("deletionTimestamp"):
        return "it is being deleted already"
    if foreign := [name for name in finalizers if name not in _SHORT_LIVED_FINALIZERS]:
        return f"its finalizer {foreign[0]} may keep it terminating, so that it could not be created again"
    if obj["apiVersion"] == "v1" and (spec.get("volumeName") or spec.get("claimRef")):
        return "it is bound, and its replacement would not be"
    return None


def replace_fallout(match: Match, fields: str, guard: CascadeGuard, *, changed: bool = False) -> Fallout:
    """Judges a replace by the same rules as a deletion."""
    hold = guard.keeping.reason(match, deleting=True)
    if not hold and match.obj and (why := finalizer_hold(match.obj)):
        hold = Reason("NotReplaceable", why)
    if not hold and confined_to(guard.keeping.spec) and match.meta.ref.group_kind not in VIEWABLE:
        hold = Reason("NoBackup", f"a copy must be stored first, but it {NOT_VIEWABLE}")
    fallout = Fallout(hold) if hold else guard.fallout(match, changed=changed)
    if hold := fallout.hold:
        text = f"{fields} is immutable, and a replace is a deletion: {hold.text}"
        return Fallout(Reason(hold.code, text, along=hold.along))
    return fallout


def foresee(spec: CleanerSpec, match: Match, guard: CascadeGuard, *, changed: bool) -> Foresight:
    """If a replace can be predicted, judges it as a deletion, so that a scan shows what the run would do."""
    if not (match.obj and match.wanted and (fields := _known_fields(match.meta, match.obj, match.wanted))):
        return Foresight()
    if not may_replace(spec, match.meta):
        return Foresight(remark=f"due, but the API server will refuse: {hint(fields)}")
    remark = f"due, and will be deleted and created again, since {fields} is immutable"
    return Foresight(replace_fallout(match, fields, guard, changed=changed), remark)


def _verdict(message: str) -> str:
    """Strips the quoted value from a validation message, since the value itself could contain "immutable"."""
    return re.sub(r'^Invalid value: ("(?:[^"\\]|\\.)*"|.*\})', "", message, flags=re.S)


def _known_fields(meta: Meta, before: Obj, after: Obj) -> str:
    """Names the immutable fields that change. A removed field does not count, since the server defaults it again."""
    fields = [
        path
        for path in _KNOWN.get(meta.ref.group_kind, ())
        if (old := _at(before, path)) and (new := _at(after, path)) and _sets_otherwise(old, new)
    ]
    if meta.ref.group_kind in _CAN_BE_FROZEN and before.get("immutable"):
        frozen = ("immutable", "data", "binaryData")
        fields += [key for key in frozen if (before.get(key) or None) != (after.get(key) or None)]
    return ", ".join(fields)


def _sets_otherwise(old: object, new: object) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return any(_sets_otherwise(old.get(key), value) for key, value in new.items())
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return any(map(_sets_otherwise, old, new))
    return bool(new) and old != new


def _at(value: object, path: str) -> object:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value

"""Orders the objects of a restore, so that each is created after what it depends on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from cleaner.api.catalog import CLAIM, CONTAINER_KINDS, CRD, NAMESPACE_KINDS, RELEASE, SECRET, STATEFUL_SET, VOLUME
from cleaner.api.objects import GroupKind, Obj, Ref, meta_of, ref_of
from cleaner.helm.records import revision_named

_RBAC, _ADMISSION = "rbac.authorization.k8s.io", "admissionregistration.k8s.io"
# Objects that others are in or refer to come first, and those that could reject others last. Other kinds have rank 0.
_RANKS: dict[GroupKind, int] = {
    **dict.fromkeys(CONTAINER_KINDS, -5),
    ("storage.k8s.io", "StorageClass"): -4,
    ("scheduling.k8s.io", "PriorityClass"): -4,
    ("node.k8s.io", "RuntimeClass"): -4,
    ("", "ServiceAccount"): -4,
    (_RBAC, "Role"): -4,
    (_RBAC, "ClusterRole"): -4,
    VOLUME.group_kind: -4,
    SECRET.group_kind: -3,
    ("", "ConfigMap"): -3,
    ("", "LimitRange"): -3,
    ("networking.k8s.io", "NetworkPolicy"): -3,
    CLAIM.group_kind: -2,
    ("", "Service"): -1,
    ("", "ResourceQuota"): 1,
    (_ADMISSION, "MutatingWebhookConfiguration"): 2,
    (_ADMISSION, "ValidatingWebhookConfiguration"): 2,
    (_ADMISSION, "ValidatingAdmissionPolicyBinding"): 2,
    RELEASE.group_kind: 4,
}
_HELM_RECORD = 3  # Helm sees a release only once its objects are back.


def defined_kind(crd: Obj) -> GroupKind:
    return crd["spec"]["group"], crd["spec"]["names"]["kind"]


def provides(obj: Obj) -> set[object]:
    """Returns the keys by which other objects can depend on this one."""
    ref = ref_of(obj)
    if ref.group_kind in NAMESPACE_KINDS:
        return {ref.key, ref.name}
    return {ref.key, defined_kind(obj)} if ref.group_kind == CRD.group_kind else {ref.key}


def containers(obj: Obj) -> set[object]:
    """Its Namespace and its CRD, as `provides` names them."""
    ref = ref_of(obj)
    return {ref.namespace, ref.group_kind}


def outruns(obj: Obj, owner: Ref) -> bool:
    """A PVC comes back before its StatefulSet does or is scaled up, or the controller would create an empty one."""
    return ref_of(obj).group_kind == CLAIM.group_kind and owner.group_kind == STATEFUL_SET.group_kind


def _rank(ref: Ref) -> int:
    return _HELM_RECORD if revision_named(ref) else _RANKS.get(ref.group_kind, 0)


def waves(objects: Sequence[Obj]) -> Iterator[list[int]]:
    """Positions in `objects`, in groups that can be created at once, each after its Namespace, CRD and owners."""
    needs = [
        containers(obj) | {owner.key for owner in meta_of(obj).owners if not outruns(obj, owner)} for obj in objects
    ]
    ranks, given = [_rank(ref_of(obj)) for obj in objects], list(map(provides, objects))
    providers = Counter(key for keys in given for key in keys)
    lacking = [len(providers.keys() & keys) for keys in needs]
    needed_by: dict[object, list[int]] = defaultdict(list)
    ready: dict[int, list[int]] = defaultdict(list)  # By rank.
    for number, keys in enumerate(needs):
        for key in keys:
            needed_by[key].append(number)
        if not lacking[number]:
            ready[ranks[number]].append(number)
    waiting = set(range(len(objects)))
    in_order = (number for number in sorted(waiting, key=lambda number: (ranks[number], number)) if number in waiting)
    while waiting:
        # If objects own each other, one is created first, without its owner.
        wave = sorted(ready.pop(min(ready))) if ready else [next(in_order)]
        waiting.difference_update(wave)
        for key in (key for number in wave for key in given[number]):
            providers[key] -= 1
            for number in () if providers[key] else needed_by[key]:
                lacking[number] -= 1
                if not lacking[number] and number in waiting:
                    ready[ranks[number]].append(number)
        yield wave

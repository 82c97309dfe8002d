"""Chooses a delete's propagation policy, from the object's annotations or the Cleaner's deleteOptions."""

from typing import get_args

from cleaner.api.cleaner import CleanerSpec, PropagationPolicy
from cleaner.api.names import PROPAGATION_POLICY
from cleaner.api.objects import Meta
from cleaner.api.text import plain

ANNOTATIONS = (PROPAGATION_POLICY, "kustomize.toolkit.fluxcd.io/propagationPolicy")
_KYVERNO_TTL, _KYVERNO_POLICY = "cleanup.kyverno.io/ttl", "cleanup.kyverno.io/propagation-policy"
KEYS = (*ANNOTATIONS, _KYVERNO_TTL, _KYVERNO_POLICY)
_POLICIES: dict[str, PropagationPolicy] = {policy.lower(): policy for policy in get_args(PropagationPolicy)}


def propagation_policy(spec: CleanerSpec, meta: Meta) -> PropagationPolicy | None:
    """None leaves it to the server. An annotation with an unknown value raises ValueError."""
    for key in (*ANNOTATIONS, _KYVERNO_POLICY) if _KYVERNO_TTL in meta.labels else ANNOTATIONS:
        if (value := meta.annotations.get(key)) is not None:
            if policy := _POLICIES.get(value.strip().lower()):
                return policy
            raise ValueError(f"annotation {key}={plain(value, 100)}; set it to Background, Foreground or Orphan")
    return spec.delete_options.propagation_policy if spec.delete_options else None

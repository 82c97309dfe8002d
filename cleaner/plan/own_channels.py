"""Finds out whether an owner who was warned through the shared channel has been given a Secret since."""

from dataclasses import replace

from cleaner.api.catalog import SECRET
from cleaner.api.cleaner import CleanerSpec
from cleaner.api.errors import CleanerError
from cleaner.kube.source import Source
from cleaner.policy.history import Candidate


def warned_by_proxy(candidate: Candidate) -> str | None:
    """Its owner, if the warning went to the shared channel in their place."""
    return candidate.owner if candidate.notice and candidate.notice.shared else None


def has_own_channel(source: Source, spec: CleanerSpec, owner: str) -> bool | None:
    """None if a Secret cannot be read."""
    unknown = False
    for one in spec.notifications:
        if (ref := one.notification_ref) and one.per_owner and (name := one.per_owner.secret_of(owner)):
            try:
                if source.get(SECRET, ref.namespace, name) is not None:
                    return True
            except CleanerError:
                unknown = True
    return None if unknown else False


def without_outdated_warnings(source: Source, spec: CleanerSpec, candidates: list[Candidate]) -> list[Candidate]:
    """A failed read takes no warning away. The checks before a write read again, and then hold the object."""
    owners = {owner for one in candidates if (owner := warned_by_proxy(one))}
    reachable = {owner for owner in owners if has_own_channel(source, spec, owner)}
    return [replace(one, notice=None) if warned_by_proxy(one) in reachable else one for one in candidates]

"""Says what a NamespacedCleaner may take along, and what its Report may tell.

Its guards read the cluster with the operator's rights, and its rules read with a ServiceAccount's. Everyone who may
view the namespace reads the Report. So a reason is copied only if its code is known to name nothing else, and an object
other than the matches is named only if both that account and the `view` role can list it.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from cleaner.api.catalog import CLAIM, VOLUME
from cleaner.api.cleaner import CleanerSpec
from cleaner.api.names import UNUSED
from cleaner.api.namespaced_report import namespace_of
from cleaner.api.objects import GroupKind, Ref
from cleaner.api.report import Entry, ReportSpec
from cleaner.api.viewable import VIEWABLE
from cleaner.policy.cascade import Fallout
from cleaner.policy.key import CleanerKey
from cleaner.policy.reasons import MEANINGS, Reason
from cleaner.policy.team_view import ELSEWHERE
from cleaner.policy.ties import Survey

# The words of these hold nothing of any object but the names of matches.
_OF_NO_OBJECT = frozenset(
    {"Waiting", "Changed", "Protected", "NoBackup", "Recreated", "ListFailed", "Entangled", "NewestGone", "Managed"}
    | {"HelmHooks", "Paused", "Suspended", "OutsideWindow", "BlastRadius", "Stopped", "Postponed", "MaybeTransformed"}
    | {"WithOwner", "AlreadyGone", "Refused", "AnswerLost", "BackupFailed", "Error", "OutsideNamespace"}
)
# The words of these can quote the object itself.
_OF_THE_OBJECT = frozenset(
    {"Marker", "NotReplaceable", "Due", "NoChange", "Deleted", "Transformed", "Replaced", "Immutable", "ReplaceLost"}
)
_IN_THEIR_PLACE: Mapping[str | None, str] = MEANINGS | {
    "MayBeInUse": "nothing names it, but something may well use it, such as a workload with the right to read it; "
    f"if you have checked that it is unused, annotate it with {UNUSED}=true",
    "RuleFailed": "the rule failed on it; the error may quote what the view role does not read, so see cleaner scan",
}
_LEAVES = Reason(
    "OutsideNamespace", "deleting it would take objects outside this namespace with it, so only a cluster's Cleaner may"
)


def within(namespace: str, root: Ref, fallout: Fallout, survey: Survey) -> Fallout:
    """Keeps an object whose deletion would reach further. Only a PVC may take its own volume, as it does for anyone."""
    taken = [meta.ref for meta in fallout.taken]
    claims = {(ref.namespace, ref.name) for ref in (root, *taken) if ref.group_kind == CLAIM.group_kind}
    outside = (ref for ref in taken if ref.namespace != namespace)
    if any(ref.group_kind != VOLUME.group_kind or survey.volumes.get(ref.key) not in claims for ref in outside):
        return Fallout(_LEAVES)
    # What an Application lists counts whether or not it exists, or a made-up list could ask that.
    for inventory in filter(None, (survey.inventories.get(ref.key) for ref in (root, *taken))):
        if not inventory.here or any(home != namespace for _, _, home, _ in inventory.listed):
            return Fallout(_LEAVES)
    return fallout


def nameable(namespace: str, refs: Iterable[Ref]) -> tuple[Ref, ...]:
    return tuple(ref for ref in refs if ref.namespace == namespace and ref.group_kind in VIEWABLE)


def scripts_read_more(spec: CleanerSpec) -> bool:
    """Whether a script may see what `view` does not read. It can carry that into its message on any object."""
    policy = spec.resource_policy_set
    scripted = spec.transform or policy.aggregated_selection or any(one.evaluate for one in policy.resource_selectors)
    hidden = (one.metric_source or (one.group, one.kind) not in VIEWABLE for one in policy.resource_selectors)
    return bool(scripted) and any(hidden)


class Disclosure:
    def __init__(self, namespace: str, spec: CleanerSpec, may_list: Callable[[GroupKind], bool]) -> None:
        """`may_list` says whether the Cleaner's ServiceAccount may list a kind in the namespace."""
        self._namespace, self._may_list, self._scripts_read_more = namespace, may_list, scripts_read_more(spec)

    def entry(self, entry: Entry, along: Ref | None) -> Entry:
        """`along` is the kept object that this one would take with it."""
        viewable, by = entry.resource.group_kind in VIEWABLE, entry.kept_by
        quoting = viewable and not self._scripts_read_more
        shown = replace(
            entry,
            message=entry.message if quoting else None,
            full_resource=entry.full_resource if viewable else None,
            lingering=[ref for ref in entry.lingering or () if self._shows(ref)] or None,
        )
        if entry.goes_with and namespace_of(entry.goes_with) != self._namespace:
            shown.goes_with = replace(entry.goes_with, namespace=None, name=ELSEWHERE, uid=None)
        if entry.deleted_by and not self._is_neighbour(entry.deleted_by):
            shown.deleted_by, shown.assumes = ELSEWHERE, entry.assumes and "that Cleaner acts as it has planned"
        if by and by.resource and not self._shows(by.resource):
            shown.kept_by = shown.kept_until = None
        copied = entry.code in _OF_NO_OBJECT or (viewable and entry.code in _OF_THE_OBJECT)
        if not (copied or (quoting and entry.code == "RuleFailed")):
            shown.reason = self._reason(shown, along)
        return shown

    def header(self, header: ReportSpec) -> ReportSpec:
        terminating = [
            one if one.resource.group_kind in VIEWABLE else one.model_copy(update={"reason": "it is still there"})
            for one in header.terminating or ()
            if self._may_list(one.resource.group_kind)
        ]
        others = list(filter(self._is_neighbour, header.also_selected_by or ()))
        return header.model_copy(update={"terminating": terminating or None, "also_selected_by": others or None})

    def _reason(self, entry: Entry, along: Ref | None) -> str | None:
        marked = entry.kept_by and f"kept by the marker {entry.kept_by.marker} on {entry.kept_by.resource or 'it'}"
        if along and entry.code == "Dependent" and self._shows(along):
            return f"deleting it would take {along} with it, which is {marked or 'kept or protected'}"
        return marked if marked and entry.code == "Marker" else _IN_THEIR_PLACE.get(entry.code)

    def _shows(self, ref: Ref) -> bool:
        if ref.namespace is None:
            return namespace_of(ref) == self._namespace
        return bool(nameable(self._namespace, [ref])) and self._may_list(ref.group_kind)

    def _is_neighbour(self, cleaner: str) -> bool:
        return CleanerKey.parse(cleaner).namespace == self._namespace

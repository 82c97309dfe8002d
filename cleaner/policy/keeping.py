"""Decides whether an object is kept whatever the conditions say: by a marker, or by a built-in protection."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from datetime import datetime

from cleaner.api.catalog import (
    CLAIM,
    CRD,
    HISTORY_CHUNK,
    NAMESPACE,
    NAMESPACE_KINDS,
    NAMESPACED_CLEANER,
    NAMESPACED_REPORT,
    OWN_KINDS,
    PROJECT,
    VOLUME,
)
from cleaner.api.cleaner import CleanerSpec
from cleaner.api.names import GROUP, SYSTEM_NAMESPACES
from cleaner.api.namespaced_cleaner import confined_to
from cleaner.api.objects import GroupKind, ManagedBy, Meta, Ref
from cleaner.api.report import KeptBy
from cleaner.policy.managed import ARGO, PERHAPS_ARGO, as_named_in, in_words
from cleaner.policy.markers import Markers
from cleaner.policy.match import Match
from cleaner.policy.propagation import propagation_policy
from cleaner.policy.reasons import Reason

# Each protected kind, with the name that allows it in allowProtectedKinds.
PROTECTED_KINDS = {kind.group_kind: kind.kind for kind in (NAMESPACE, CLAIM, VOLUME, CRD)}
PROTECTED_KINDS[PROJECT.group_kind] = NAMESPACE.kind
# A NamespacedCleaner goes with its Namespace or its release. `judge` protects one that matches itself.
_OWN_KINDS = frozenset(kind.group_kind for kind in OWN_KINDS if kind != NAMESPACED_CLEANER)
_OWN_CRDS = frozenset(f"{kind.plural}.{GROUP}" for kind in OWN_KINDS)


def governing_namespace(ref: Ref) -> str | None:
    """The Namespace whose markers can keep the object."""
    return ref.name if ref.group_kind == PROJECT.group_kind else ref.namespace


class Keeping:
    """Every answer is a Reason, or None when nothing keeps the object."""

    def __init__(
        self,
        spec: CleanerSpec,
        now: datetime,
        operator_namespaces: Iterable[str],
        namespaces: Mapping[str, Meta | str | None],
        namespaced_kinds: frozenset[GroupKind] = frozenset(),
        sources: Mapping[Ref, Meta | None] | None = None,
        confirm: Callable[[Ref, ManagedBy], ManagedBy | str | None] = lambda ref, label: None,
        keepers: Callable[[str], Iterable[Meta]] = lambda namespace: (),
    ) -> None:
        """`namespaces` has each Namespace as last read: None if it does not exist, text if it could not be read.

        Manifests of the `namespaced_kinds` may lack a namespace, and are then under the markers of `default`.
        `sources` has, by key, the owners from which matches have copies of markers.
        `confirm` says whether a label that may be Argo CD's is so, or in text why that cannot be known.
        `keepers` gives the ConfigMaps in a namespace whose markers keep the Namespace.
        """
        self.spec = spec
        self.markers = Markers(spec.keep_annotations, now)
        self._system_namespaces = SYSTEM_NAMESPACES | set(operator_namespaces)
        self._namespaces, self._namespaced_kinds = namespaces, namespaced_kinds
        self._sources, self._confirm = {} if sources is None else sources, confirm
        self._keepers = keepers

    def as_of(self, time: datetime) -> "Keeping":
        """The same, with the markers judged at another time."""
        other = copy(self)
        other.markers = Markers(self.spec.keep_annotations, time)
        return other

    def reason(self, match: Match, *, deleting: bool) -> Reason | None:
        reason = self.holds(match.meta, deleting=deleting, namespace_named=match.namespace_named)
        if deleting and not reason:
            try:
                propagation_policy(self.spec, match.meta)
            except ValueError as error:
                return Reason("Marker", f"kept by an unknown propagation policy in its {error}")
        return reason

    def holds(
        self,
        meta: Meta,
        *,
        deleting: bool,
        namespace_named: bool,
        kind_allowed: bool = False,
        source: Meta | None = None,
    ) -> Reason | None:
        """`source` is the object's owner, if the caller has read it."""
        ref = meta.ref
        if ref.group_kind == HISTORY_CHUNK.group_kind:
            return Reason("Protected", "the history is protected, and no Cleaner deletes or changes it")
        if deleting and (reason := self._always(ref)):
            return reason
        if ref.group_kind == NAMESPACED_REPORT.group_kind:
            return Reason("Protected", "NamespacedReports are protected, and no Cleaner deletes or changes them")
        for marker, words, until in self.markers.on(self._without_stale_copies(meta, source) if meta.copied else meta):
            if deleting or marker.ignore:
                until = until or self._end_at_source(meta, source)
                return Reason("Marker", f"kept by its {words}", until, by=KeptBy(marker=marker.key))
        if deleting and ref.group_kind in NAMESPACE_KINDS and (reason := self._by_keeper(ref.name)):
            return reason
        if ref.namespace and (reason := self._by_namespace(ref.namespace, deleting, namespace_named)):
            return reason
        unplaced = not ref.namespace and ref.group_kind in self._namespaced_kinds
        if unplaced and (reason := self._by_namespace("default", deleting, named=True)):
            return reason
        if ref.group_kind == PROJECT.group_kind and (reason := self._by_namespace(ref.name, deleting, True, own=True)):
            return reason
        name = PROTECTED_KINDS.get(ref.group_kind)
        if deleting and name and name not in self.spec.allow_protected_kinds and not kind_allowed:
            advice = f"add {name} to allowProtectedKinds to delete it"
            return Reason("Protected", f"{ref.kind} is a protected kind; {advice}")
        return self._managed(meta) if self.spec.keep_managed else None

    def managed_by(self, meta: Meta) -> ManagedBy | None:
        found = (self._confirm(meta.ref, by) if by.tool == PERHAPS_ARGO else by for by in meta.managers)
        named = (as_named_in(confined_to(self.spec), meta.ref, by) for by in found if isinstance(by, ManagedBy))
        return next(named, None)

    def _managed(self, meta: Meta) -> Reason | None:
        for by in (by for by in meta.managers if (by.tool or ARGO) in self.spec.keep_managed):
            found = self._confirm(meta.ref, by) if by.tool == PERHAPS_ARGO else by
            if isinstance(found, str):
                return Reason("Unchecked", f"kept by keepManaged, since Argo CD may manage it: {found}")
            if found:
                tool = in_words(as_named_in(confined_to(self.spec), meta.ref, found))
                return Reason("Managed", f"kept by keepManaged, since {tool} manages it")
        return None

    def _without_stale_copies(self, meta: Meta, source: Meta | None) -> Meta:
        source = source or self._sources.get(meta.owners[0])
        if source is None or any(self.markers.on(source)):
            return meta
        return replace(
            meta, annotations={key: value for key, value in meta.annotations.items() if key not in meta.copied}
        )

    def _end_at_source(self, meta: Meta, source: Meta | None) -> datetime | None:
        """A copy without a date stops holding when the last marker of its source ends."""
        source = (source or self._sources.get(meta.owners[0])) if meta.copied else None
        return min((until for _, _, until in self.markers.on(source) if until), default=None) if source else None

    def _by_keeper(self, namespace: str) -> Reason | None:
        """Any marked object holds its Namespace once that is due. A keeper makes it Kept while it is waiting too."""
        for keeper in self._keepers(namespace):
            for marker, words, until in self.markers.on(keeper):
                by = KeptBy(marker=marker.key, resource=keeper.ref)
                return Reason("Marker", f"kept by {keeper.ref}, which has the {words}", until, by=by)
        return None

    def _always(self, ref: Ref) -> Reason | None:
        if ref.group_kind in NAMESPACE_KINDS and ref.name in self._system_namespaces:
            return Reason("Protected", f"{ref.name} is a protected namespace, which is never deleted")
        if ref.group_kind in _OWN_KINDS or (ref.group_kind == CRD.group_kind and ref.name in _OWN_CRDS):
            return Reason("Protected", "Cleaners, Reports and cleaner's CRDs are protected, and never deleted")
        return None

    def _by_namespace(self, name: str, deleting: bool, named: bool, *, own: bool = False) -> Reason | None:
        """With `own`, the object is that Namespace under another name, so every marker counts."""
        if name in self._system_namespaces and not named:
            advice = f"set the selector's namespace to {name} to act there"
            return Reason("Protected", f"{name} is a protected namespace; {advice}")
        namespace = self._namespaces.get(name, "it was not read")
        if isinstance(namespace, str):
            return Reason("Unchecked", f"kept, since Namespace {name} may have a keep marker: {namespace}")
        for marker, words, until in self.markers.on(namespace) if namespace else ():
            if (own or marker.inherited) and (deleting or marker.ignore):
                by = KeptBy(marker=marker.key, resource=namespace.ref if namespace else None)
                return Reason("Marker", f"kept by Namespace {name}, which has the {words}", until, by=by)
        return None

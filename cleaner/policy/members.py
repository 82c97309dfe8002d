"""Finds the live objects of Helm releases in a survey. A record only names them; their own marks say whose they are."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from cleaner.api.catalog import NAMESPACE
from cleaner.api.objects import GroupKind, Meta, Ref
from cleaner.helm.manifest import Contents, Listed
from cleaner.helm.ownership import has_keep_policy
from cleaner.helm.records import revision_named
from cleaner.policy.reasons import Reason
from cleaner.policy.ties import Scope, Survey, Ties


class Members:
    def __init__(self, ties: Ties) -> None:
        self._ties, self._survey = ties, ties.survey

    def of(self, name: str, contents: Contents) -> tuple[list[Meta], list[Meta]]:
        """Returns those that an uninstall deletes, and those that their resource policy leaves behind."""
        going, staying = dict[str, Meta](), dict[str, Meta]()
        for listed in contents.listed:
            for meta in self._live(listed, contents):
                if meta.release == (contents.namespace, name):
                    (staying if listed.stays or has_keep_policy(meta) else going)[meta.ref.key] = meta
        return [meta for key, meta in going.items() if key not in staying], list(staying.values())

    def unread(self, contents: Contents) -> Reason | None:
        """Keeps the release if the survey may lack one of its members."""
        for group, kind in sorted({listed.group_kind for listed in contents.listed if not listed.stays}):
            if gap := _gap(self._survey, group, kind):
                if fault := next((fault for fault in self._survey.faults if fault.what == gap), None):
                    return Reason("ListFailed", f"kept for this run, since a member cannot be read: {fault.cause}")
                return Reason("Unchecked", f"it has members that cannot be read, since {gap} cannot be listed")
        return None

    def absent(self, contents: Contents) -> set[Scope]:
        """Where members that the survey lacks would be. A list of it can be older than the release's record."""
        scopes = set[Scope]()
        for listed in contents.listed:
            home = listed.namespace or contents.namespace
            if not any(self._live(listed, contents)) and any(
                self._ties.within(Scope(NAMESPACE.group_kind, None, home))
            ):
                scopes.update(Scope(kind, home) for kind in self._kinds(listed))
        return scopes

    def outside(self, taken: Iterable[Meta]) -> list[Ref]:
        """The cluster-scoped objects of the releases whose records are among `taken`, unless they are too."""
        metas = {meta.ref.key: meta for meta in taken}
        records = ((meta.ref.namespace or "default", revision_named(meta.ref)) for meta in metas.values())
        releases = {(namespace, revision.release) for namespace, revision in records if revision}
        refs = (ref for release in releases for ref in self._cluster_scoped.get(release, ()))
        return sorted((ref for ref in refs if ref.key not in metas), key=lambda ref: ref.place)

    def _live(self, listed: Listed, contents: Contents) -> Iterator[Meta]:
        for kind in self._kinds(listed):
            for namespace in (None, listed.namespace or contents.namespace):
                yield from self._ties.within(Scope(kind, namespace, listed.name))

    def _kinds(self, listed: Listed) -> list[GroupKind]:
        """An old manifest may name a group that its kind has since left, as Ingress left `extensions`."""
        namesakes = self._served.get(listed.group_kind[1], [])
        return [listed.group_kind] if listed.group_kind in namesakes else namesakes

    @cached_property
    def _served(self) -> dict[str, list[GroupKind]]:
        by_name = defaultdict(list)
        for kind in self._survey.defines.values():
            by_name[kind[1]].append(kind)
        return by_name

    @cached_property
    def _cluster_scoped(self) -> dict[tuple[str, str], list[Ref]]:
        by_release = defaultdict(list)
        for meta in self._survey.objects.values():
            if meta.release and not meta.ref.namespace:
                by_release[meta.release].append(meta.ref)
        return by_release


def _gap(survey: Survey, group: str, kind: str) -> str | None:
    """The kind, API or CRD that could not be listed, as the survey names it."""
    for name in survey.unchecked:
        if name == ".".join(filter(None, (kind, group))) or name.startswith(f"{group}/"):
            return name
    if (group, kind) in survey.defines.values():
        return None
    return next((name for name in sorted(survey.unserved) if name.partition(".")[2] == group), None)

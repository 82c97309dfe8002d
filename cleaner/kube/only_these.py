"""A Source whose lists hold only some named objects, so that a selection can be tried on them with few rights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cleaner.api.catalog import EVENT
from cleaner.api.objects import Kind, Obj, Ref
from cleaner.api.selectors import labels_match, name_is
from cleaner.kube.errors import ApiError
from cleaner.kube.source import Selector
from cleaner.kube.wrapper import Wrapper


@dataclass(frozen=True)
class OnlyThese(Wrapper):
    refs: Sequence[Ref]

    def pages(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        labels: Selector = (),
        fields: Selector = (),
        metadata_only: bool = False,
    ) -> Iterator[list[Obj]]:
        wanted = [ref for ref in self.refs if ref.group_kind == kind.group_kind and namespace in (None, ref.namespace)]
        for ref in wanted:
            named = (*fields, name_is(ref.name))
            try:
                yield from self.source.pages(
                    kind, ref.namespace, labels=labels, fields=named, metadata_only=metadata_only
                )
            except ApiError as error:
                if error.code != 403 or fields or kind.namespaced:
                    raise
                # A team may get its own Namespace, but not list it.
                obj = self.source.get(kind, ref.namespace, ref.name)
                yield [obj] if obj and labels_match(labels, obj["metadata"].get("labels") or {}) else []
        if kind.group_kind == EVENT.group_kind and not wanted and (namespace or fields):  # For a script's `events`.
            yield from self.source.pages(kind, namespace, labels=labels, fields=fields, metadata_only=metadata_only)

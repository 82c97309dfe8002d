"""A Source whose lists are limited to one namespace, for the selectors of `scan -n`.

Safety checks must never read through it, since an object in another namespace can be the reason to keep one here.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from cleaner.api.catalog import EVENT
from cleaner.api.objects import Kind, Obj
from cleaner.kube.errors import ApiError
from cleaner.kube.source import Selector
from cleaner.kube.wrapper import Wrapper


@dataclass(frozen=True)
class OneNamespace(Wrapper):
    namespace: str
    # Whether cluster-scoped kinds are listed too, as far as the user may list them.
    cluster_scoped: bool = False

    def pages(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        labels: Selector = (),
        fields: Selector = (),
        metadata_only: bool = False,
    ) -> Iterator[list[Obj]]:
        if kind.namespaced:
            # A rule on the Namespace itself may read its Events, which are stored in `default`.
            if namespace in (None, self.namespace) or (self.cluster_scoped and kind.group_kind == EVENT.group_kind):
                where = namespace or self.namespace
                yield from self.source.pages(kind, where, labels=labels, fields=fields, metadata_only=metadata_only)
        elif self.cluster_scoped:
            try:
                yield from self.source.pages(kind, labels=labels, fields=fields, metadata_only=metadata_only)
            except ApiError as error:
                if error.code != 403:
                    raise

"""Says which cluster made a backup, since several clusters may share one folder or bucket."""

import secrets
from dataclasses import dataclass
from hashlib import sha256

from cleaner.api.catalog import NAMESPACE
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError


@dataclass(frozen=True)
class Origin:
    """A cluster is known by the UID of its kube-system Namespace.

    Not every caller may read that. A Cleaner's UID is found in one cluster only, so it proves the same, for as long as
    the Cleaner is not created anew.
    """

    cluster: str | None = None
    cleaner_uid: str | None = None

    @property
    def name(self) -> str | None:
        """None for a backup from before backups named their cluster."""
        return self.cluster or self.cleaner_uid

    def same_cluster(self, other: "Origin") -> bool:
        return not self._uids.isdisjoint(other._uids)

    def new_batch(self) -> str:
        """The first half of a batch stands for the cluster, so that expiry need not open other clusters' runs."""
        return _tag(self.name or "") + secrets.token_hex(3)

    def may_have_made(self, batch: str) -> bool:
        return batch.startswith(tuple(map(_tag, self._uids)))

    @property
    def _uids(self) -> set[str]:
        return {uid for uid in (self.cluster, self.cleaner_uid) if uid}


def this_cluster(cluster: Cluster, cleaner_uid: str | None) -> Origin:
    try:
        namespace = cluster.get(NAMESPACE, None, "kube-system")
    except ApiError as error:
        if error.code != 403:
            raise error.during("cannot read the Namespace kube-system, whose UID names the cluster") from None
        namespace = None
    return Origin(namespace["metadata"]["uid"] if namespace else None, cleaner_uid)


def _tag(uid: str) -> str:
    return sha256(uid.encode()).hexdigest()[:6]

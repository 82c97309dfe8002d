"""What messages say of where they come from: the cluster's name and the dashboard's address."""

import re
from dataclasses import dataclass
from typing import Self

from cleaner.api.errors import BadInput
from cleaner.policy.key import CleanerKey

# The address goes into every chat as it is, so it may have no login, query or markup.
_ADDRESS = re.compile(r"https?://([a-zA-Z0-9.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[a-zA-Z0-9._%/-]*)?")


@dataclass(frozen=True)
class Origin:
    cluster: str | None = None
    dashboard: str | None = None

    @classmethod
    def from_flags(cls, cluster: str | None, dashboard: str | None) -> Self:
        if cluster is not None and not (cluster.strip() and cluster.isprintable() and len(cluster) <= 100):
            raise BadInput(f"--cluster-name: {cluster!r} is not a name; write one line of at most 100 characters")
        if dashboard is not None and not (_ADDRESS.fullmatch(dashboard) and len(dashboard) <= 200):
            raise BadInput(
                "--dashboard-url: write an address such as https://cleaner.example.com, "
                "with no login or query, in at most 200 characters"
            )
        return cls(cluster, dashboard and dashboard.rstrip("/"))

    def page_of(self, key: CleanerKey) -> str | None:
        return self.dashboard and f"{self.dashboard}/cleaners/{str(key).replace('/', ':')}"

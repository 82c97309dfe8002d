"""Decides which stored runs a restore may take. It acts with its user's rights, on what someone else has stored."""

from collections import defaultdict
from datetime import datetime, timedelta
from functools import cached_property

from cleaner.api.text import counted, plain
from cleaner.api.times import format_time
from cleaner.kube.cluster import Cluster
from cleaner.store.backup.copies import Contents, Stored
from cleaner.store.backup.origin import Origin, this_cluster

CLOCK_SKEW = timedelta(minutes=5)  # How far the operator's clock may be ahead of the user's.
_NOTES_SHOWN = 5


class Trust:
    def __init__(self, cluster: Cluster, cleaner_uid: str | None, now: datetime, made_in: str | None) -> None:
        """`made_in` is the cluster whose backups the user asks for, in place of this one's."""
        self._cluster, self._cleaner_uid, self._now, self._made_in = cluster, cleaner_uid, now, made_in
        self._refused: dict[str, set[datetime]] = defaultdict(set)
        # The newest run that was passed over only because of its cluster.
        self.newest_elsewhere: datetime | None = None

    def open(self, stored: Stored) -> Contents | None:
        """None if the run is not to be restored. `notes` then says why."""
        time = stored.id.time
        if time > self._now + CLOCK_SKEW:
            self._refused["is dated in the future; if it is real, a clock is wrong"].add(time)
            return None
        contents = stored.index()
        why = contents.flaw
        if not why and contents.origin and (why := self._elsewhere(contents.origin)):
            self.newest_elsewhere = max(time, self.newest_elsewhere or time)
        if why:
            self._refused[why].add(time)
        return None if why else contents

    @property
    def notes(self) -> list[str]:
        """One sentence for each reason why a run was passed over, of the runs that were opened."""
        notes = []
        for why, times in list(self._refused.items())[:_NOTES_SHOWN]:
            more = f" (and {counted(len(times) - 1, 'earlier run')})" * (len(times) > 1)
            notes.append(plain(f"the run of {format_time(max(times))}{more} is passed over, since it {why}"))
        return notes

    @cached_property
    def _here(self) -> Origin:
        return this_cluster(self._cluster, self._cleaner_uid)

    def _elsewhere(self, origin: Origin) -> str | None:
        if self._made_in is not None:
            if origin.same_cluster(Origin(self._made_in)):
                return None
            return f"was made in the cluster {origin.name}" if origin.name else "names no cluster"
        if origin.name is None or origin.same_cluster(self._here):
            return None
        advice = f"to restore it here, use cleaner restore with --from-cluster {origin.name}"
        if origin.cluster and self._here.cluster:
            return f"was made in another cluster; {advice}"
        who = "you" if origin.cluster else "whoever made it"
        return f"cannot be shown to be this cluster's, as {who} could not read the Namespace kube-system; {advice}"

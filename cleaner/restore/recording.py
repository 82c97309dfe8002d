"""Puts a restore on record. An object that an earlier restore brought back already is not recorded again."""

from collections.abc import Sequence
from datetime import datetime

from cleaner.actions.fresh import UNDONE
from cleaner.api.catalog import is_release
from cleaner.api.errors import CleanerError
from cleaner.api.names import RESTORED_FROM
from cleaner.api.objects import Obj
from cleaner.api.times import format_time
from cleaner.helm.records import revision_named
from cleaner.kube.cluster import Cluster
from cleaner.policy.key import CleanerKey
from cleaner.restore.choice import Chosen
from cleaner.restore.results import Restored
from cleaner.store.history import chunks
from cleaner.store.history.evidence import carried_out, without_sign
from cleaner.store.history.journal import Journal, caller, through_dashboard
from cleaner.store.history.records import key_of, stored_ref


class RestoreRecorder:
    """A history that cannot be written gives a warning. It never keeps anyone from getting their objects back."""

    def __init__(self, cluster: Cluster, key: CleanerKey, *, on_dashboard: bool) -> None:
        self._cluster, self._key, self._on_dashboard = cluster, key, on_dashboard
        self._journal = Journal(cluster, key)
        self._intents = dict[str, Obj]()
        self.warnings = list[str]()

    def begin(self, chosen: Sequence[Chosen], now: datetime) -> None:
        try:
            known, user = chunks.heads(self._cluster, self._key), caller(self._cluster)
            self._intents = {each.ref.key: _intent(each) for each in chosen}
            for intent in carried_out([self._cluster], list(self._intents.values()))[0]:
                del self._intents[key_of(intent)]
            shared = {"actor": through_dashboard(user) if self._on_dashboard else user}
            self._journal.open(shared, list(self._intents.values()), now, known)
        except CleanerError as error:
            self.warnings.append(f"this restore is not recorded in the history: {chunks.unavailable(error) or error}")

    def end(self, results: Sequence[Restored]) -> None:
        tried = [(result, intent) for result in results if (intent := self._intents.get(result.ref.key))]
        # A failure may have come after the write, or in place of its answer.
        failed = [intent for result, intent in tried if result.code == "Failed"]
        back = set(map(key_of, carried_out([self._cluster], failed)[0]))
        records = [
            without_sign(intent) | {"code": result.code} | ({"uncertain": True} if result.ref.key in back else {})
            for result, intent in tried
            if result.code in ("Restored", "Partly") or result.ref.key in back
        ]
        try:
            self._journal.close(records)
        except CleanerError as error:
            self.warnings.append(f"the history will show this restore as uncertain: {error}")


def _intent(chosen: Chosen) -> Obj:
    annotation, value = (UNDONE, chosen.tag) if chosen.transformed else (RESTORED_FROM, chosen.ref.key)
    if is_release(chosen.ref):  # It shows the annotations of its latest record.
        parts = (copy for copy in chosen.run.copies if chosen.ref.key in copy.goes_with)
        records = ((found, copy.key) for copy in parts if (found := revision_named(copy.resource)))
        value = max((pair for pair in records if pair[0].release == chosen.ref.name), default=(None, value))[1]
    return {
        "action": "Restore",
        "resource": stored_ref(chosen.ref),
        "message": f"from the backup of {format_time(chosen.run.time)}",
        "version": format_time(chosen.run.time),
        "sign": {"annotation": annotation, "value": value},
    }

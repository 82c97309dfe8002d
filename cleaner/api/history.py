"""The HistoryChunk resource. These models only describe it for its CRD: `store/history` works on plain dicts."""

from pydantic import Field

from cleaner.api.model import Recorded, Time
from cleaner.api.names import API_VERSION

MAX_BATCHES = 200


class BackupPlaces(Recorded):
    rollback: bool | None = None
    """Whether the run stored a backup in Reports."""
    place: str | None = None
    """The Cleaner's storeResourcePath in this run."""


class Batch(Recorded):
    id: str
    """Names the batch, here and in the archive."""
    time: Time
    """When the run or the restore began to act."""
    run_time: Time | None = None
    """The runTime of the run, which also names its backup."""
    cleaner_uid: str | None = None
    """The UID of the Cleaner that ran."""
    generation: int | None = None
    """The generation of the Cleaner that ran."""
    rule: str | None = None
    """The digest of the Cleaner's rule, as in reviewedRule."""
    actor: str | None = None
    """Who made the run or the restore, as the API server names them."""
    service_account: str | None = None
    """The Cleaner's serviceAccountRef, as namespace/name."""
    approved_by: str | None = None
    """Who gave the approval that was in force."""
    backup: BackupPlaces | None = None
    """Where the run stored its backup."""
    open: bool | None = None
    """True while the records say what is about to be done, and not yet what was done."""
    holder: str | None = None
    """While it is open: the process that holds the Cleaner's lock."""
    archived: bool | None = None
    """Whether it has been written to the archive."""
    count: int
    """The number of records."""
    data: str
    """The records: a JSON list, compressed with zlib, in base64."""


class HistoryChunkSpec(Recorded):
    format: int
    """The version of the format. A release leaves out chunks of a later format, and says so."""
    cleaner: str | None = None
    """The name of the Cleaner, which may be gone."""
    cleaner_namespace: str | None = None
    """Its namespace, if it has one."""
    batches: list[Batch] = Field(default=[], max_length=MAX_BATCHES)
    """The records, in one or more batches for each run or restore."""


class HistoryChunk(Recorded):
    """Records of what one Cleaner deleted or transformed, and what was restored. `cleaner history` reads them."""

    api_version: str = API_VERSION
    kind: str = "HistoryChunk"
    spec: HistoryChunkSpec
    """The records, and whose they are."""

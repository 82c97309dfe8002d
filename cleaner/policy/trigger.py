"""Why a run happens: a scheduled time, a run-now request, or neither when someone calls `cleaner run`."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Trigger:
    """A Report remembers the last trigger of each kind that it counts, so that none counts twice after a crash."""

    scheduled: datetime | None = None
    run_now: str | None = None
    following: datetime | None = field(default=None, compare=False)  # The next scheduled time, for the status.

    def counted_in(self, last_schedule_time: datetime | None, last_run_now: str | None) -> bool:
        if self.scheduled:
            return last_schedule_time is not None and self.scheduled <= last_schedule_time
        return self.run_now is not None and self.run_now == last_run_now

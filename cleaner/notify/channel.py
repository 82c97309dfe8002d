"""Sends one audience its message, and further ones until every object that needs a warning has been named."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from cleaner.api.errors import CleanerError
from cleaner.api.text import plain
from cleaner.notify.attempts import Deadline, Send
from cleaner.notify.news import News
from cleaner.redaction import traceback_of

MOST_MESSAGES = 20  # To one audience in one run.
log = logging.getLogger(__name__)


@dataclass
class Channel:
    """Another thread may read it at any time, and then sees what has been delivered so far."""

    news: News
    problem: str | None  # Until all is delivered, it says that the time ran out.
    sent: bool = False
    named: dict[str, datetime] = field(default_factory=dict)  # By key, when a message with its date was delivered.

    def send(self, prepare: Callable[[News], Send], deadline: Deadline, clock: Callable[[], datetime]) -> None:
        news = self.news
        for part in range(2, MOST_MESSAGES + 2):
            named = prepare(news)(deadline)
            self.sent, self.named = True, dict.fromkeys(named, clock()) | self.named
            left = [entry for entry in news.to_warn if entry.resource.key not in named]
            if not left or (news.part > 1 and not named):
                break
            news = replace(news.about(left), failure=None, part=part)
        self.problem = None

    def attempt(self, work: Callable[[], object]) -> None:
        """Whatever `work` raises becomes this channel's problem."""
        try:
            work()
        except CleanerError as error:
            self.problem = plain(str(error), 500)
        except Exception as error:
            log.error("a notification broke:\n%s", traceback_of(error))
            self.problem = f"internal error ({type(error).__name__}); the log has the details"


def at_once(tasks: Sequence[Callable[[], None]], width: int, patience: Deadline) -> None:
    """Starts the tasks in their order, and abandons those that hang. Its threads cannot keep the process alive."""
    waiting, threads = deque(tasks), list[threading.Thread]()

    def work() -> None:
        while patience.left:
            try:
                task = waiting.popleft()
            except IndexError:
                return
            task()

    with suppress(RuntimeError):  # The process may start no more threads, so those that it has do the rest.
        while waiting and len(threads) < width:
            (thread := threading.Thread(target=work, name="notify", daemon=True)).start()
            threads.append(thread)
    for thread in threads:
        thread.join(patience.left)

"""Sends a run's notifications, all at once and within one deadline, and says how each went."""

import logging
import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from cleaner.allowed_hosts import AllowedHosts, HostNotAllowed
from cleaner.api.cleaner import Cleaner, Notification, NotificationType
from cleaner.api.errors import CleanerError
from cleaner.api.report import Report
from cleaner.api.status import Delivery
from cleaner.api.text import plain
from cleaner.api.times import utc_now
from cleaner.kube.cluster import Cluster
from cleaner.kube.source import secret_values
from cleaner.notify import chats
from cleaner.notify.attempts import Deadline, Send, persist
from cleaner.notify.mail import by_mail
from cleaner.notify.news import ACTED_ON, News
from cleaner.notify.object_events import record_events
from cleaner.notify.post import Post
from cleaner.notify.secret import Settings
from cleaner.notify.webhook import webhook
from cleaner.redaction import traceback_of

SECONDS = 40.0  # For all notifications of a run, which holds its lock meanwhile.
GRACE_SECONDS = 1.0  # Extra time for a delivery that just timed out to report its own error.
# The operator retries a failed run many times. The same failure is reported again only after this long.
SAME_FAILURE_AFTER = timedelta(minutes=15)
log = logging.getLogger(__name__)
Sender = Callable[[News, Settings], Send]  # It builds the message and checks its hosts, and connects to nothing.


def _posting(build: Callable[[News, Settings], Post]) -> Sender:
    return lambda news, settings: partial(build(news, settings).send, settings)


def _by_apprise(news: News, settings: Settings) -> Send:
    from cleaner.notify.apprise_url import by_apprise  # Slow to import, and large.

    return by_apprise(news, settings)


SENDERS: dict[NotificationType, Sender] = {
    "Slack": _posting(chats.slack),
    "Webex": _posting(chats.webex),
    "Discord": _posting(chats.discord),
    "Teams": _posting(chats.teams),
    "Telegram": _posting(chats.telegram),
    "SMTP": by_mail,
    "Webhook": _posting(webhook),
    "Apprise": _by_apprise,
}


def check_hosts(cleaner: Cleaner, notification: Notification, cluster: Cluster, hosts: AllowedHosts) -> None:
    """Raises HostNotAllowed if a message would go elsewhere, or a transient error if the Secret cannot be read now."""
    try:
        if notification.type in SENDERS:
            SENDERS[notification.type](News(cleaner, None, None, utc_now()), _settings(notification, cluster, hosts))
    except CleanerError as error:
        # Any other mistake leads nowhere. It fails the delivery, which says what it is.
        if isinstance(error, HostNotAllowed) or error.transient:
            raise
    except Exception as error:
        log.debug("a %s notification broke:\n%s", notification.type, traceback_of(error))


def _settings(notification: Notification, cluster: Cluster, hosts: AllowedHosts) -> Settings:
    ref = notification.notification_ref
    assert ref is not None
    return Settings(f"{ref.namespace}/{ref.name}", secret_values(cluster, ref.namespace, ref.name), hosts)


def deliver(
    cleaner: Cleaner, report: Report | None, failure: str | None, cluster: Cluster, now: datetime, hosts: AllowedHosts
) -> list[Delivery]:
    """Returns a Delivery for each message and for the Events. It never raises, and abandons any that hang."""
    news, deadline = News(cleaner, report, failure, now), Deadline(SECONDS)
    before = {delivery.name: delivery for delivery in cleaner.status.notifications}
    threads = [
        _DeliveryThread(
            notification,
            before.get(notification.name) or Delivery(name=notification.name),
            news,
            cluster,
            deadline,
            hosts,
        )
        for notification in cleaner.spec.notifications
        if notification.is_message or notification.type == "Event"
    ]
    for thread in threads:
        thread.start()
    patience = Deadline(deadline.left + GRACE_SECONDS)
    return [thread.result(patience) for thread in threads]


class _DeliveryThread:
    """Sends one notification in a daemon thread, which cannot keep the process alive."""

    def __init__(
        self,
        notification: Notification,
        before: Delivery,
        news: News,
        cluster: Cluster,
        deadline: Deadline,
        hosts: AllowedHosts,
    ) -> None:
        self._notification, self._before, self._news = notification, before, news
        self._cluster, self._deadline, self._hosts = cluster, deadline, hosts
        self._finished = threading.Event()
        self._delivery = self._failed(f"not delivered within {SECONDS:g}s")

    def start(self) -> None:
        try:
            threading.Thread(target=self._run, name="notify", daemon=True).start()
        except RuntimeError:
            self._delivery = self._failed("the process could not start another thread")
            self._finished.set()

    def result(self, patience: Deadline) -> Delivery:
        self._finished.wait(patience.left)
        delivery = self._delivery
        if problem := delivery.failure_message:
            log.info("Cleaner %s: notification %s failed: %s", self._news.cleaner.name, plain(delivery.name), problem)
        return delivery

    def _run(self) -> None:
        try:
            self._delivery = self._deliver()
        except CleanerError as error:
            self._delivery = self._failed(str(error))
        except Exception as error:
            log.error("a %s notification broke:\n%s", self._notification.type, traceback_of(error))
            self._delivery = self._failed(f"internal error ({type(error).__name__}); the log has the details")
        finally:
            self._finished.set()

    def _deliver(self) -> Delivery:
        news, before = self._news, self._before
        digest = news.digest(self._notification)
        if not self._worth_sending(digest):
            return Delivery(name=before.name, last_sent_time=before.last_sent_time, digest=digest)
        if self._notification.type == "Event":
            record_events(news, self._cluster, self._deadline)
        else:
            SENDERS[self._notification.type](news, persist(self._settings, self._deadline))(self._deadline)
        return Delivery(name=before.name, last_sent_time=news.now, digest=digest)

    def _worth_sending(self, digest: str) -> bool:
        news, before = self._news, self._before
        if not (news.entries or news.failure):
            return False
        acted = any(topic in news.topics for topic in ACTED_ON)
        if digest != before.digest or acted or before.failure_message or not before.last_sent_time:
            return True
        just_told = news.report is None and news.now - before.last_sent_time < SAME_FAILURE_AFTER
        return not (self._notification.only_on_change or just_told)

    def _settings(self) -> Settings:
        return _settings(self._notification, self._cluster.impatient(self._deadline.timeout()), self._hosts)

    def _failed(self, problem: str) -> Delivery:
        return self._before.model_copy(update={"failure_message": plain(problem, 500)})

"""Sends a run's notifications, all at once and within one deadline, and says how each went and whom it warned."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from textwrap import wrap

from cleaner.allowed_hosts import AllowedHosts, HostNotAllowed
from cleaner.api.cleaner import Cleaner, Notification, NotificationType
from cleaner.api.errors import CleanerError
from cleaner.api.report import Entry
from cleaner.api.status import Delivery
from cleaner.api.text import counted, plain
from cleaner.api.times import utc_now
from cleaner.kube.cluster import Cluster
from cleaner.kube.source import NoSecret, secret_values
from cleaner.notify import chats
from cleaner.notify.attempts import Deadline, Send, persist
from cleaner.notify.channel import Channel, at_once
from cleaner.notify.mail import by_mail
from cleaner.notify.news import ACTED_ON, DIGEST_LENGTH, News
from cleaner.notify.object_events import record_events
from cleaner.notify.owner_secrets import inherited
from cleaner.notify.post import Post
from cleaner.notify.secret import Settings
from cleaner.notify.webhook import webhook
from cleaner.redaction import traceback_of

SECONDS = 40.0  # For all notifications of a run, which holds its lock meanwhile.
LEAST_SECONDS = 10.0  # For the messages, however soon the next run is due. It allows one whole attempt.
GRACE_SECONDS = 1.0  # Extra time for a delivery that just timed out to report its own error.
# The operator retries a failed run many times. The same failure is reported again only after this long.
SAME_FAILURE_AFTER = timedelta(minutes=15)
OWNERS_AT_ONCE = 500  # A channel that hangs holds its thread until the deadline.
SECRETS_AT_ONCE = 8
MOST_OWNER_DIGESTS = 1000
NO_ROOM = "the messages of the last run had no room for it"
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


@dataclass
class Sent:
    """Keys are `Ref.key`. The maps are filled only under notifiedFor, and only by the notifications that count."""

    deliveries: list[Delivery] = field(default_factory=list)
    warned: dict[str, datetime] = field(default_factory=dict)  # When a message that gave its date was delivered.
    unreached: dict[str, str] = field(default_factory=dict)  # Why a warning that it needs was not delivered.
    by_proxy: set[str] = field(default_factory=set)  # Of `warned`: its owner has no Secret, so the shared one was used.


def check_hosts(cleaner: Cleaner, notification: Notification, cluster: Cluster, hosts: AllowedHosts) -> None:
    """Raises HostNotAllowed if a message would go elsewhere, or a transient error if the Secret cannot be read now.

    An owner's Secret is checked only when it is used, since its mistake must not stop the Cleaner for everybody.
    """
    try:
        if notification.type in SENDERS and (ref := notification.notification_ref):
            settings = Settings(f"{ref.namespace}/{ref.name}", secret_values(cluster, ref.namespace, ref.name), hosts)
            SENDERS[notification.type](News(cleaner, None, None, utc_now()), settings)
    except CleanerError as error:
        # Any other mistake leads nowhere. It fails the delivery, which says what it is.
        if isinstance(error, HostNotAllowed) or error.transient:
            raise
    except Exception as error:
        log.debug("a %s notification broke:\n%s", notification.type, traceback_of(error))


def send(news: News, cluster: Cluster, hosts: AllowedHosts, clock: Callable[[], datetime] = utc_now) -> Sent:
    """Gives a Delivery for each message and for the Events. It never raises, and abandons any that hang."""
    spec, sent, for_messages = news.cleaner.spec, Sent(), _seconds_for_messages(news, clock())
    before = {delivery.name: delivery for delivery in news.cleaner.status.notifications}
    personal = any(notification.per_owner for notification in spec.notifications)
    warning = news.as_warning() if spec.conditions.notified_for and not news.scan else news
    jobs = [
        _Job(
            one,
            before.get(one.name) or Delivery(name=one.name),
            warning if one.is_message and (one.per_owner or not personal) else news,
            cluster,
            for_messages if one.is_message else SECONDS,
            hosts,
            clock,
        )
        for one in spec.notifications
        if one.is_message or one.type == "Event"
    ]
    at_once([job.run for job in jobs], len(jobs), Deadline(SECONDS + GRACE_SECONDS))
    with_secret = {owner for job in jobs for owner in job.owners}
    for job in jobs:
        job.add_to(sent, with_secret)
    return sent


def _seconds_for_messages(news: News, now: datetime) -> float:
    """A channel that hangs must not delay the next run, which other owners were told of."""
    following = None if news.invalid or news.cleaner.spec.suspend else news.cleaner.next_run(news.now)
    left = (following - now).total_seconds() - GRACE_SECONDS if following else SECONDS
    return min(SECONDS, max(LEAST_SECONDS, left))


class _Job:
    """Sends one notification: to its shared Secret, and with perOwner to each owner who has a Secret."""

    def __init__(
        self,
        notification: Notification,
        before: Delivery,
        news: News,
        cluster: Cluster,
        seconds: float,
        hosts: AllowedHosts,
        clock: Callable[[], datetime],
    ) -> None:
        self._notification, self._before, self._news = notification, before, news
        self._cluster, self._hosts, self._clock = cluster, hosts, clock
        self._seconds, self._deadline = seconds, Deadline(SECONDS)
        self._late = f"not delivered within {seconds:.0f}s"
        self._told = set(wrap(before.owner_digests or "", DIGEST_LENGTH))
        by_owner = defaultdict[str, list[Entry]](list)
        for entry in news.entries if notification.per_owner else ():
            if entry.owner:
                by_owner[entry.owner].append(entry)
        # A run's failure can name anybody's objects, so owners are not told of it.
        self._owners = {
            owner: Channel(replace(news.about(entries), failure=None, owner=owner), self._late)
            for owner, entries in sorted(by_owner.items())
        }
        self._shared = Channel(self._for_the_rest(), self._late)

    def run(self) -> None:
        ready = self._find_owners() if self._owners else []
        self._deadline = Deadline(min(self._seconds, self._deadline.left))
        tasks = [partial(self._shared.attempt, self._send_shared)]
        # If the time runs out, it should do so for those who have been warned, or whose channel failed before.
        ready.sort(
            key=lambda pair: (not pair[0].news.to_warn, any(entry.undelivered for entry in pair[0].news.entries))
        )
        tasks += (partial(channel.attempt, partial(self._send_own, channel, settings)) for channel, settings in ready)
        at_once(tasks, OWNERS_AT_ONCE, Deadline(self._deadline.left + GRACE_SECONDS))

    @property
    def owners(self) -> Collection[str]:
        """After `run`: those who have a Secret, or may have one."""
        return self._owners.keys()

    def add_to(self, sent: Sent, with_secret: Collection[str]) -> None:
        """The shared channel stands in only for an owner who has no Secret for any notification."""
        sent.deliveries.append(delivery := self._delivery())
        if problem := delivery.failure_message:
            log.info("Cleaner %s: notification %s failed: %s", self._news.key, plain(delivery.name), problem)
        for channel in (self._shared, *self._owners.values()) if self._news.warns else ():
            news = channel.news
            others = {one.resource.key: one.owner for one in news.entries if news.stands_in and one.owner}
            for key, time in channel.named.items():
                if others.get(key) not in with_secret:
                    sent.warned[key] = min(time, sent.warned.get(key, time))
                    sent.by_proxy.update(others.keys() & {key})
            why = plain(f"notification {plain(delivery.name, 60)}: {channel.problem or NO_ROOM}", 300)
            for entry in news.to_warn:
                if others.get(entry.resource.key) not in with_secret:
                    sent.unreached.setdefault(entry.resource.key, why)
        sent.unreached = {key: why for key, why in sent.unreached.items() if key not in sent.warned}

    def _find_owners(self) -> list[tuple[Channel, Settings]]:
        """Returns the channels that can be used. Owners without a Secret are handed to the shared one."""
        notification, found, lacking = self._notification, dict[str, Settings](), set[str]()
        assert notification.notification_ref is not None
        ref, per_owner, shared = notification.notification_ref, notification.per_owner, dict[str, str]()
        try:
            shared = self._values(ref.name)
        except NoSecret:
            pass  # An owner's Secret may have all that it needs.
        except CleanerError as error:
            for channel in self._owners.values():
                channel.problem = plain(str(error), 500)
            return []

        def look_up(owner: str) -> None:
            try:
                if not (name := per_owner and per_owner.secret_of(owner)):
                    raise NoSecret
                secret = f"{ref.namespace}/{name}"
                found[owner] = Settings(
                    secret, inherited(notification.type, secret, self._values(name), shared), self._hosts
                )
            except NoSecret:
                lacking.add(owner)

        tasks = [partial(channel.attempt, partial(look_up, owner)) for owner, channel in self._owners.items()]
        at_once(tasks, SECRETS_AT_ONCE, Deadline(self._deadline.left / 2))
        self._owners = {owner: channel for owner, channel in self._owners.items() if owner not in lacking}
        self._shared = Channel(self._for_the_rest(), self._late)
        return [(channel, found[owner]) for owner, channel in self._owners.items() if owner in found]

    def _for_the_rest(self) -> News:
        news = self._news
        if not self._notification.per_owner:
            return news
        return replace(news.about([one for one in news.entries if one.owner not in self._owners]), stands_in=True)

    def _send_shared(self) -> None:
        channel, ref = self._shared, self._notification.notification_ref
        if not self._worth_sending(channel.news):
            channel.problem = None
        elif self._notification.type == "Event":
            record_events(channel.news, self._cluster, self._deadline)
            channel.sent, channel.problem = True, None
        elif ref:
            self._send(channel, Settings(f"{ref.namespace}/{ref.name}", self._values(ref.name), self._hosts))

    def _send_own(self, channel: Channel, settings: Settings) -> None:
        news = channel.news
        if self._notification.only_on_change and not _urgent(news) and news.digest(self._notification) in self._told:
            channel.problem = None
        else:
            self._send(channel, settings)

    def _send(self, channel: Channel, settings: Settings) -> None:
        channel.send(lambda news: SENDERS[self._notification.type](news, settings), self._deadline, self._clock)

    def _worth_sending(self, news: News) -> bool:
        before = self._before
        if news.invalid:
            return True
        if not (news.entries or news.failure):
            return False
        # With perOwner the failure may be an owner's, and a failure of the shared channel shows in its digest.
        failed = before.failure_message and not self._notification.per_owner
        if news.digest(self._notification) != before.digest or _urgent(news) or failed or not before.last_sent_time:
            return True
        just_told = news.report is None and news.now - before.last_sent_time < SAME_FAILURE_AFTER
        return not (self._notification.only_on_change or just_told)

    def _values(self, name: str) -> dict[str, str]:
        ref, deadline = self._notification.notification_ref, self._deadline
        assert ref is not None
        return persist(
            lambda: secret_values(self._cluster.impatient(deadline.timeout()), ref.namespace, name), deadline
        )

    def _delivery(self) -> Delivery:
        notification, before, shared, owners = self._notification, self._before, self._shared, self._owners
        sent = any(channel.sent for channel in (shared, *owners.values()))
        delivery = Delivery(name=before.name, last_sent_time=self._news.now if sent else before.last_sent_time)
        problems = [problem] if (problem := shared.problem) else []
        if not problems:
            delivery.digest = shared.news.digest(notification)
        elif not notification.per_owner:
            delivery.digest = before.digest
        if failed := {owner: problem for owner, channel in owners.items() if (problem := channel.problem)}:
            some = "; ".join(f"{plain(owner, 63)}: {plain(failed[owner], 200)}" for owner in list(failed)[:3])
            problems.append(f"{counted(len(failed), 'owner')} not reached: {some}" + "; …" * (len(failed) > 3))
        delivery.failure_message, delivery.unreached_owners = "; ".join(problems) or None, len(failed) or None
        if self._news.report is None:
            delivery.owner_digests, delivery.unreached_owners = before.owner_digests, before.unreached_owners
        elif notification.only_on_change:
            reached = [channel for owner, channel in owners.items() if owner not in failed][:MOST_OWNER_DIGESTS]
            delivery.owner_digests = "".join(channel.news.digest(notification) for channel in reached) or None
        return delivery


def _urgent(news: News) -> bool:
    """Whether it is sent even if nothing differs from the last message."""
    return bool(news.to_warn) or any(topic in news.topics for topic in ACTED_ON)

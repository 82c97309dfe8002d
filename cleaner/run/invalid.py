"""Tells people once that a Cleaner has become invalid, through those of its notifications that can still be read.

Each notification is put into a Cleaner that does nothing else, with the same account. That Cleaner must pass every
check that a run would make, so an invalid Cleaner can reach no Secret and no host that a valid one could not.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

from cleaner.api.errors import CleanerError, InvalidCleaner
from cleaner.api.objects import Obj
from cleaner.api.parsing import parse_status
from cleaner.api.status import Delivery
from cleaner.api.text import plain
from cleaner.kube.cluster import Cluster
from cleaner.notify.origin import Origin
from cleaner.plan.context import RunContext
from cleaner.run.notifying import PATIENCE
from cleaner.run.outcome import MAX_MESSAGE

_ACCOUNT = ("serviceAccountRef", "serviceAccountName")
_IDLE = {"schedule": "@daily", "action": "Scan", "resourcePolicySet": {"resourceSelectors": [{"kind": "ConfigMap"}]}}
# Gives the context in which that manifest would run, or raises why it would not.
Admit = Callable[[Obj], RunContext[Cluster]]


def tell_of_invalid(manifest: Obj, error: CleanerError, admit: Admit, origin: Origin) -> list[Delivery]:
    """Returns the Cleaner's new status.notifications, or nothing if they stay as they are. It never raises."""
    status = parse_status(manifest)
    known = status.failure_message == plain(str(error), MAX_MESSAGE)
    paths = [problem.path for problem in error.problems] if isinstance(error, InvalidCleaner) else []
    # The API server drops an account that was left blank, and the operator's rights must not take its place.
    if any(step in _ACCOUNT for path in paths for step in path):
        return []
    failed = {one.name for one in status.notifications if one.failure_message}
    written = [one for one in _messages(manifest) if not known or one.get("name") in failed]
    readable = []
    for notification in written:
        with suppress(CleanerError):
            admit(_with_only(manifest, [notification]))
            readable.append(notification)
    try:
        context = admit(_with_only(manifest, readable)) if readable else None
    except CleanerError:
        return []
    if context is None:
        return []
    from cleaner.notify.delivery import send  # Most Cleaners send nothing, and it is slow to import.
    from cleaner.notify.news import News

    news = News(context.cleaner, None, str(error), context.now, origin, invalid=True)
    context.deadline.keep_open(PATIENCE)
    sent = send(news, context.acting_client, context.hosts, context.clock).deliveries
    context.deadline.keep_open(PATIENCE)
    return list({one.name: one for one in (*status.notifications, *sent)}.values()) if sent else []


def _messages(manifest: Obj) -> Iterator[Obj]:
    """Only the shared Secrets are told. The Events' notification is left out, since the operator records its own."""
    spec = manifest.get("spec")
    listed = spec.get("notifications") if isinstance(spec, dict) else None
    entries = [one for one in listed[:49] if isinstance(one, dict)] if isinstance(listed, list) else []
    for one in {str(one.get("name")): one for one in entries}.values():
        if one.get("notificationRef") and one.get("type") != "Event":
            yield {key: value for key, value in one.items() if key != "perOwner"}


def _with_only(manifest: Obj, notifications: list[Obj]) -> Obj:
    metadata = {key: value for key, value in manifest["metadata"].items() if key in ("name", "namespace", "uid")}
    account = {key: value for key, value in manifest["spec"].items() if key in _ACCOUNT}
    report = {"name": f"report-{metadata.get('uid')}", "type": "CleanerReport"}  # An operator can ask for one.
    spec = _IDLE | account | {"notifications": [*notifications, report]}
    return manifest | {"metadata": metadata, "spec": spec}

"""Warns that a Cleaner's ServiceAccount may not act on its matches, before the first of them is due."""

from collections.abc import Iterable
from itertools import islice

from cleaner.api.catalog import is_release
from cleaner.api.errors import CleanerError
from cleaner.kube.access import is_allowed
from cleaner.kube.cluster import Cluster
from cleaner.kube.source import Source
from cleaner.plan.context import RunContext
from cleaner.policy.decision import Decision
from cleaner.policy.match import Match

MOST_QUESTIONS = 10


def missing_rights(context: RunContext[Source], decisions: Iterable[Decision]) -> list[str]:
    """Asks about one match of each kind and namespace. If the API server cannot be asked, it says nothing."""
    account, client = context.cleaner.spec.service_account_ref, context.acting_client
    if account is None or not isinstance(client, Cluster):
        return []
    verb, warnings = "delete" if context.intent.removes else "update", []
    open_matches = (one.match for one in decisions if one.state in ("Pending", "Eligible"))
    samples = {(one.kind, one.meta.ref.namespace): one for one in open_matches if not is_release(one.meta.ref)}
    for (kind, namespace), match in islice(samples.items(), MOST_QUESTIONS):
        try:
            if not _may(client.impatient(5), verb, match):
                what = ".".join(filter(None, (kind.plural, kind.group))) + f" in {namespace}" * bool(namespace)
                warnings.append(f"ServiceAccount {account.name} may not {verb} {what}, so that would fail; allow it")
        except CleanerError:
            break
    return warnings


def _may(client: Cluster, verb: str, match: Match) -> bool:
    kind, ref = match.kind, match.meta.ref
    asked = {"verb": verb, "group": kind.group, "resource": kind.plural, "namespace": ref.namespace, "name": ref.name}
    return is_allowed(client, {"resourceAttributes": asked})

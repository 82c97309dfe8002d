"""Gives the client with which a Cleaner selects, acts and reads its Secrets."""

from typing import TypeVar, cast

from cleaner.api.cleaner import CleanerSpec
from cleaner.api.namespaced_cleaner import confined_to
from cleaner.kube.source import Source

S = TypeVar("S", bound=Source)


def client_of(spec: CleanerSpec, operator_client: S) -> S:
    """It has the rights of the Cleaner's ServiceAccount, if it names one. A NamespacedCleaner's is confined too."""
    if (account := spec.service_account_ref) is None:
        return operator_client
    return cast(S, operator_client.as_account(account.namespace, account.name, confined=bool(confined_to(spec))))

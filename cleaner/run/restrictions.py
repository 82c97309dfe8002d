"""Holds a Cleaner to the operator's flags: `--require-service-account`, `--allow-*` and `--namespace-*`.

These checks come before a run, so that a Cleaner which breaks one does nothing at all. Secrets and folders can change
and servers can redirect, so each host and path is checked again where it is used.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from cleaner.allowed_hosts import AllowedHosts, HostNotAllowed
from cleaner.api.catalog import SERVICE_ACCOUNT
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError, InvalidCleaner, Problem
from cleaner.api.names import ROLLBACK_BUDGET, SYSTEM_NAMESPACES
from cleaner.api.namespaced_cleaner import confined_to, protected_namespace
from cleaner.api.quantity import parse_size
from cleaner.kube.accounts import client_of
from cleaner.kube.cluster import Cluster
from cleaner.plan.context import operator_namespaces
from cleaner.policy.namespace_limits import NamespaceLimits
from cleaner.selection.check import selectors_of
from cleaner.store.backup.allowed_places import S3, AllowedPlaces, PlaceNotAllowed

_ACCOUNT = ("spec", "serviceAccountRef")
_PLACE = ("spec", "storeResourcePath")
_OTHER_ACCOUNT = "which the operator's --require-service-account refuses; name a team's own ServiceAccount"


@dataclass(frozen=True)
class Restrictions:
    """By default there are none, except for the budget of `rollback` and those of NamespacedCleaners."""

    require_service_account: bool = False
    hosts: AllowedHosts = field(default_factory=AllowedHosts)
    places: AllowedPlaces = field(default_factory=AllowedPlaces)
    rollback_budget: int = field(default=parse_size(ROLLBACK_BUDGET))
    namespaces: NamespaceLimits = field(default_factory=NamespaceLimits)

    def within(self, namespace: str | None) -> Self:
        """Those for the NamespacedCleaners of a namespace, or with None for the cluster's Cleaners."""
        if namespace is None:
            return self
        return replace(
            self, hosts=replace(self.hosts, only_listed=True), rollback_budget=self.namespaces.rollback_budget
        )

    def check_spec(self, cleaner: Cleaner, operator_namespace: str | None) -> None:
        """Raises InvalidCleaner for what only an edit of the Cleaner can fix."""
        problems = [*self._account(cleaner, operator_namespace), *self._metric_sources(cleaner), *self._place(cleaner)]
        problems += self.namespaces.problems(cleaner) if confined_to(cleaner.spec) else ()
        if problems:
            raise InvalidCleaner(problems)

    def check_in_cluster(self, cleaner: Cleaner, operator_client: Cluster) -> None:
        """Raises InvalidCleaner for what the Cleaner refers to, or another CleanerError if that cannot be read now."""
        problems = [*self._identity(cleaner, operator_client), *self._own_folder(cleaner)]
        if problems := problems or list(self._notifications(cleaner, operator_client)):
            raise InvalidCleaner(problems)

    def _account(self, cleaner: Cleaner, operator_namespace: str | None) -> Iterator[Problem]:
        if namespace := confined_to(cleaner.spec):
            if namespace in operator_namespaces(cleaner, operator_namespace):
                yield protected_namespace(namespace)
        elif not self.require_service_account:
            return
        elif (account := cleaner.spec.service_account_ref) is None:
            fix = "name the ServiceAccount whose rights this Cleaner uses"
            yield Problem(_ACCOUNT, f"is required by the operator's --require-service-account, for a Scan too; {fix}")
        # The dashboard, other shards and Kubernetes' own controllers have rights as wide as the operator's.
        elif account.namespace in SYSTEM_NAMESPACES | operator_namespaces(cleaner, operator_namespace):
            yield Problem(_ACCOUNT, f"is in the protected namespace {account.namespace}, {_OTHER_ACCOUNT}")

    def _identity(self, cleaner: Cleaner, operator_client: Cluster) -> Iterator[Problem]:
        """The operator's own ServiceAccount need not be in its `--namespace`."""
        account = cleaner.spec.service_account_ref
        if account and confined_to(cleaner.spec):
            if operator_client.username().startswith(f"system:serviceaccount:{account.namespace}:"):
                yield protected_namespace(account.namespace)
            # The API server lets the operator impersonate one that does not exist, and its bindings would still count.
            elif operator_client.get(SERVICE_ACCOUNT, account.namespace, account.name) is None:
                message = f"there is no ServiceAccount {account.name} in {account.namespace}; create it"
                yield Problem(("spec", "serviceAccountName"), message)
        elif (
            account
            and self.require_service_account
            and operator_client.username() == f"system:serviceaccount:{account.namespace}:{account.name}"
        ):
            yield Problem(_ACCOUNT, f"is the operator's own ServiceAccount, {_OTHER_ACCOUNT}")

    def _metric_sources(self, cleaner: Cleaner) -> Iterator[Problem]:
        for path, selector in selectors_of(cleaner) if self.hosts.limited else ():
            if selector.metric_source:
                from cleaner.selection.lua.metrics import check_host

                try:
                    check_host(selector.metric_source, self.hosts)
                except CleanerError as error:
                    yield Problem((*path, "metricSource", "url"), str(error))

    def _place(self, cleaner: Cleaner) -> Iterator[Problem]:
        if not (address := cleaner.spec.store_resource_path):
            return
        try:
            self.places.check(address)
        except PlaceNotAllowed as error:
            yield Problem(_PLACE, str(error))
            return
        # An admin who allows a bucket has allowed its server too.
        if address.startswith(S3) and not self.places.lists(address) and not self._allows_s3_endpoint():
            fix = "ask an admin to add the bucket to --allow-backup-place"
            yield Problem(_PLACE, f"leads to an S3 endpoint that the operator's --allow-host does not list; {fix}")

    def _allows_s3_endpoint(self) -> bool:
        """Without an endpoint in the environment, the library derives a host, which may include the bucket's name."""
        if not self.hosts.limited:
            return True
        from cleaner.notify.urls import host_and_port
        from cleaner.store.backup.bucket import ENDPOINTS

        try:
            endpoints = [host_and_port(url) for name in ENDPOINTS if (url := os.environ.get(name))]
        except ValueError:
            return False
        return bool(endpoints) and all(self.hosts.allows(*endpoint) for endpoint in endpoints)

    def _own_folder(self, cleaner: Cleaner) -> Iterator[Problem]:
        if (address := cleaner.spec.store_resource_path) and not address.startswith(S3):
            try:
                self.places.check(str(Path(address) / cleaner.name))
            except PlaceNotAllowed as error:
                yield Problem(_PLACE, str(error))

    def _notifications(self, cleaner: Cleaner, operator_client: Cluster) -> Iterator[Problem]:
        client = client_of(cleaner.spec, operator_client)
        for index, notification in enumerate(cleaner.spec.notifications if self.hosts.limited else ()):
            from cleaner.notify.delivery import check_hosts

            try:
                check_hosts(cleaner, notification, client, self.hosts)
            except HostNotAllowed as error:
                yield Problem(("spec", "notifications", index, "notificationRef"), str(error))

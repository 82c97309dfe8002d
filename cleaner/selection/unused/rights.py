"""Works out from RBAC what each workload may do through the API.

A program that fetches an object by a name in its code leaves no reference to it, but it needs the right to fetch it.
Roles and bindings are noted first, then `resolve` is called, and then the workloads are noted.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from cleaner.api.objects import Obj
from cleaner.api.selectors import labels_match
from cleaner.selection.unused.kinds import ANY, CLUSTER_ROLE, RBAC, Place
from cleaner.selection.unused.labels import selector_of
from cleaner.selection.unused.paths import each, one

Account = tuple[str, str]  # Namespace and name. As a binding's subject, either can be ANY.
# Something that a workload and an object have in common, such as ("app", "shop"). See ties.py.
Tie = tuple[str, str]


class Right(StrEnum):
    """Each value completes the sentence "This workload may ..."."""

    READ_CONFIG_MAPS = "read any ConfigMap"
    READ_SECRETS = "read any Secret"
    CREATE_PODS = "create Pods or workloads"
    CREATE_ACCOUNTS = "create ServiceAccounts"
    CREATE_RBAC = "create roles or bindings"
    SCALE = "scale workloads"
    READ_EVERY_GROUP = "read resources of any API group"


_READ = "get list watch"
_SCALED = "deployments statefulsets deployments/scale statefulsets/scale */scale"
# A right, the verbs that give it, and the group and resources that they must apply to.
_GIVEN_BY = (
    (Right.READ_CONFIG_MAPS, _READ, "", "configmaps"),
    (Right.READ_SECRETS, _READ, "", "secrets"),
    (Right.CREATE_PODS, "create", "", "pods replicationcontrollers"),
    (Right.CREATE_PODS, "create", "apps", "deployments statefulsets daemonsets replicasets"),
    (Right.CREATE_PODS, "create", "batch", "jobs cronjobs"),
    (Right.CREATE_ACCOUNTS, "create", "", "serviceaccounts"),
    (Right.CREATE_RBAC, "create", RBAC, "roles rolebindings clusterroles clusterrolebindings"),
    (Right.SCALE, "update patch", "apps", _SCALED),
    (Right.READ_EVERY_GROUP, _READ, ANY, ANY),
)
_TABLE = [
    (right, {ANY, *verbs.split()}, {ANY, group}, {ANY, *names.split()}) for right, verbs, group, names in _GIVEN_BY
]
_EDIT = frozenset(Right) - {Right.CREATE_RBAC, Right.READ_EVERY_GROUP}
# Every API server has these ClusterRoles. Manifests leave them out, or leave out their rules.
DEFAULT_ROLES = {
    "cluster-admin": frozenset(Right),
    "admin": _EDIT | {Right.CREATE_RBAC},
    "edit": _EDIT,
    "view": frozenset({Right.READ_CONFIG_MAPS}),
}
# A reason names the longest-lived workload that it can, so that it stays the same from run to run.
_SHORT_LIVED = {"Job": 1, "Pod": 2, "ReplicaSet": 3, "ControllerRevision": 4}


class Workload(NamedTuple):
    rank: int
    place: Place

    @classmethod
    def at(cls, place: Place) -> "Workload":
        return cls(_SHORT_LIVED.get(place.kind, 0), place)

    def __str__(self) -> str:
        return str(self.place)


class Grant(NamedTuple):
    rights: frozenset[Right] = frozenset()
    groups: frozenset[str] = frozenset()  # The API groups that its rules spell out.

    def plus(self, other: "Grant") -> "Grant":
        return Grant(self.rights | other.rights, self.groups | other.groups)


class Rights:
    def __init__(self) -> None:
        self._roles: dict[Place, Grant] = {}
        self._cluster_role_labels: dict[Place, dict[str, str]] = {}
        self._unfilled: dict[Place, list[Obj]] = {}  # The selectors of aggregated roles that have no rules yet.
        self._only_impersonate: set[Place] = set()
        self._bindings: list[tuple[str, Place, Account]] = []
        self._grants: dict[tuple[Account, str], Grant] = defaultdict(Grant)  # By subject and namespace, or ANY.
        self._groups: dict[Account, set[str]] = defaultdict(set)
        self._bound_in: dict[str, set[Account]] = defaultdict(set)
        self._workloads: dict[Account, Workload] = {}
        self._accounts_in: dict[str, set[Account]] = defaultdict(set)
        self._local: dict[tuple[str, Right], Workload | None] = {}
        self._tied: dict[tuple[Tie, Right | None], Workload] = {}

    def add_role(self, place: Place, role: Obj) -> None:
        rules = each(role, "rules")
        groups = frozenset(each(role, "rules.apiGroups")) - {ANY}
        if rules:
            self._roles[place] = Grant(frozenset(right for rule in rules for right in _given_by(rule)), groups)
        else:
            self._unfilled[place] = each(role, "aggregationRule.clusterRoleSelectors")
        if place.kind == CLUSTER_ROLE:
            self._cluster_role_labels[place] = one(role, "metadata.labels", {})
        if set(each(role, "rules.verbs")) == {"impersonate"}:
            self._only_impersonate.add(place)

    def add_binding(self, namespace: str, role: Place, subject: Account) -> None:
        self._bindings.append((namespace or ANY, role, subject))

    def resolve(self) -> None:
        for namespace, role, subject in self._bindings:
            grant = self._grant_of(role)
            self._grants[subject, namespace] = self._grants[subject, namespace].plus(grant)
            self._groups[subject] |= grant.groups
            # Our own operator has such a binding wherever a Cleaner impersonates an account. It does no work there.
            if role not in self._only_impersonate:
                self._bound_in[namespace].add(subject)
        self._bindings.clear()

    def add_workload(self, account: Account, workload: Workload) -> None:
        self._accounts_in[account[0]].add(account)
        for subject in _subjects_for(account):
            self._workloads[subject] = min(workload, self._workloads.get(subject, workload))

    def add_ties(self, workload: Workload, rights: Iterable[Right | None], ties: Iterable[Tie]) -> None:
        """None stands for "whatever its rights"."""
        for key in ((tie, right) for tie in ties for right in rights):
            self._tied[key] = min(workload, self._tied.get(key, workload))

    def held(self, account: Account, namespace: str = ANY) -> set[Right]:
        """The account's rights in one namespace, or those that it has in all."""
        keys = ((subject, scope) for subject in _subjects_for(account) for scope in (namespace, ANY))
        return {right for key in keys if key in self._grants for right in self._grants[key].rights}

    def groups(self, account: Account) -> set[str]:
        return {group for subject in _subjects_for(account) for group in self._groups.get(subject, ())}

    def workload(self, account: Account) -> Workload:
        return self._workloads[account]

    def running_in(self, namespace: str) -> Iterator[tuple[Account, Workload]]:
        return ((account, self._workloads[account]) for account in self._accounts_in.get(namespace, ()))

    def local(self, namespace: str, right: Right) -> Workload | None:
        """A workload with that right in the namespace, which runs there or which a RoleBinding there names."""
        if (namespace, right) not in self._local:
            accounts = {*self._accounts_in.get(namespace, ()), *self._bound_in.get(namespace, ())}
            holders = (a for a in accounts if a in self._workloads and right in self.held(a, namespace))
            self._local[namespace, right] = min((self._workloads[a] for a in holders), default=None)
        return self._local[namespace, right]

    def tied(self, tie: Tie, right: Right | None) -> Workload | None:
        """A workload with that tie, which has the right in every namespace."""
        return self._tied.get((tie, right))

    def _grant_of(self, role: Place) -> Grant:
        """Returns a role's rights. Aggregated roles in manifests have no rules yet, so they are aggregated here."""
        if role not in self._roles:
            defaults = DEFAULT_ROLES.get(role.name) if role.kind == CLUSTER_ROLE else None
            self._roles[role] = grant = Grant(defaults or frozenset())  # Stored first, since roles can form a cycle.
            for selector in map(selector_of, self._unfilled.get(role, ())):
                for other, labels in self._cluster_role_labels.items():
                    if labels_match(selector, labels):
                        grant = grant.plus(self._grant_of(other))
            self._roles[role] = grant
        return self._roles[role]


def _given_by(rule: Obj) -> Iterator[Right]:
    """A rule with resourceNames gives no right to other objects. Those that it names count as references."""
    if not rule.get("resourceNames"):
        verbs, groups, resources = (each(rule, key) for key in ("verbs", "apiGroups", "resources"))
        for right, its_verbs, its_groups, its_resources in _TABLE:
            if not (
                its_verbs.isdisjoint(verbs) or its_groups.isdisjoint(groups) or its_resources.isdisjoint(resources)
            ):
                yield right


def _subjects_for(account: Account) -> tuple[Account, ...]:
    return account, (account[0], ANY), (ANY, ANY)

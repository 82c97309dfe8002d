"""Lists the kinds that a cluster serves, and finds one from the name that a user wrote."""

from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches
from functools import cache
from importlib.resources import files

from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.names import GROUP, VERSION
from cleaner.api.objects import GroupKind, Kind, Ref

CLEANER = Kind(GROUP, VERSION, "Cleaner", "cleaners", False)
REPORT = Kind(GROUP, VERSION, "Report", "reports", False)
ACCESS_REVIEW = Kind(
    "authorization.k8s.io", "v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews", namespaced=False
)
NAMESPACED_CLEANER = Kind(GROUP, VERSION, "NamespacedCleaner", "namespacedcleaners", True)
NAMESPACED_REPORT = Kind(GROUP, VERSION, "NamespacedReport", "namespacedreports", True)
HISTORY_CHUNK = Kind(GROUP, VERSION, "HistoryChunk", "historychunks", False)
OWN_KINDS = (CLEANER, REPORT, HISTORY_CHUNK, NAMESPACED_REPORT, NAMESPACED_CLEANER)
NAMESPACE = Kind("", "v1", "Namespace", "namespaces", False)
POD = Kind("", "v1", "Pod", "pods", True)
CONFIG_MAP = Kind("", "v1", "ConfigMap", "configmaps", True)
SECRET = Kind("", "v1", "Secret", "secrets", True)
SERVICE = Kind("", "v1", "Service", "services", True)
ENDPOINTS = Kind("", "v1", "Endpoints", "endpoints", True)
SERVICE_ACCOUNT = Kind("", "v1", "ServiceAccount", "serviceaccounts", True)
EVENT = Kind("", "v1", "Event", "events", True)
CLAIM = Kind("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", True)
VOLUME = Kind("", "v1", "PersistentVolume", "persistentvolumes", False)
STATEFUL_SET = Kind("apps", "v1", "StatefulSet", "statefulsets", True)
CRD = Kind("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", False)
# No API server has this kind: every Source makes it from Helm's Secrets. A Catalog finds it, but never lists it.
RELEASE = Kind("helm.sh", "v1", "Release", "releases", True, frozenset({"get", "list"}))

# OpenShift shows every Namespace a second time as a Project, and deleting either deletes both.
PROJECT = Kind("project.openshift.io", "v1", "Project", "projects", False)
NAMESPACE_KINDS = frozenset({NAMESPACE.group_kind, PROJECT.group_kind})
# Deleting an object of these kinds deletes all that it contains, whatever the propagation policy.
CONTAINER_KINDS = NAMESPACE_KINDS | {CRD.group_kind}

# These APIs compute their responses. They store nothing that could be deleted or could refer to another object.
METRICS_GROUPS = frozenset({"metrics.k8s.io", "custom.metrics.k8s.io", "external.metrics.k8s.io"})
NO_CRDS = "this cluster has no Cleaner CRD; install it with: cleaner crds | kubectl apply -f -"
NO_NAMESPACED_CRDS = (
    "this cluster has no NamespacedCleaner CRD; install it with: "
    "cleaner crds --namespaced-cleaners | kubectl apply -f -"
)
_SECOND_NAMES = frozenset({("events.k8s.io", "Event"), PROJECT.group_kind})


class UnknownKind(BadInput):
    pass


class ApiUnavailable(CleanerError):
    transient = True


class Catalog:
    def __init__(self, kinds: Iterable[Kind], unavailable: Iterable[str] = ()) -> None:
        """`kinds` come with each group's preferred version first. `unavailable` are group/versions that are down."""
        self.unavailable = sorted(name for name in unavailable if name.partition("/")[0] not in METRICS_GROUPS)
        self._versions: dict[GroupKind, list[Kind]] = {}
        for kind in kinds:
            self._versions.setdefault(kind.group_kind, []).append(kind)

    def preferred(self) -> list[Kind]:
        return [versions[0] for versions in self._versions.values()]

    def stored(self, verb: str = "list") -> list[Kind]:
        """Returns the kinds that support list and `verb`. Aliases are left out, so that no object is listed twice.

        So are our history and NamespacedReports, which can be large, keep nothing, and which no Cleaner may act on.
        """
        return [
            kind
            for kind in self.preferred()
            if {"list", verb} <= kind.verbs
            and kind.group not in METRICS_GROUPS
            and kind.group_kind not in _SECOND_NAMES
            and kind.group_kind not in (HISTORY_CHUNK.group_kind, NAMESPACED_REPORT.group_kind)
        ]

    def get(self, group: str, kind: str, version: str | None = None) -> Kind | None:
        return next((found for found in self._served(group, kind) if version in (None, found.version)), None)

    def _served(self, group: str, kind: str) -> list[Kind]:
        return self._versions.get((group, kind)) or ([RELEASE] if (group, kind) == RELEASE.group_kind else [])

    def find(self, group: str, kind: str, version: str | None = None) -> Kind:
        """Raises if the kind is not served, so that an unknown kind is never treated as "no objects"."""
        if found := self.get(group, kind, version):
            return found
        if down := [name for name in self.unavailable if name.partition("/")[0] == group]:
            raise ApiUnavailable(f"the API {down[0]} is not answering, so its objects cannot be read")
        if versions := self._served(group, kind):
            served = ", ".join(found.version for found in versions)
            raise UnknownKind(f"{versions[0]} is not served at version {version}; use {served}, or remove version")
        near = self.nearest(group, kind)
        hint = f'; did you mean kind {near.kind} with group "{near.group}"?' if near else "; see kubectl api-resources"
        raise UnknownKind(f'there is no kind {kind} in group "{group}"{hint}')

    def of(self, ref: Ref) -> Kind:
        """The kind of an object, at its own version if that is still served."""
        return self.get(*ref.group_kind, ref.api_version.rpartition("/")[2]) or self.find(*ref.group_kind)

    def named(self, word: str) -> Kind:
        """A kind as kubectl takes it: Deployment, deployments, deploy or deployment.apps."""
        name, _, group = word.lower().partition(".")
        for kind in (*self.preferred(), RELEASE):
            if name in _spellings(kind) and group in ("", kind.group, f"{kind.version}.{kind.group}"):
                return kind
        return self.find(group, word.partition(".")[0])

    def nearest(self, group: str, word: str) -> Kind | None:
        kinds = sorted((RELEASE, *self.preferred()), key=lambda kind: (kind.group == group, not kind.group))
        by_spelling = {spelling: kind for kind in kinds for spelling in _spellings(kind)}
        near = get_close_matches(word.lower(), by_spelling, n=1, cutoff=0.75)
        return by_spelling[near[0]] if near else None

    def is_slip(self, group: str, word: str) -> bool:
        """Whether an unknown kind is certainly a typo. One that is only similar may be behind a feature gate."""
        near = self.nearest(group, word)
        return near is not None and any(_letters_apart(word.lower(), other) <= 2 for other in _spellings(near))


def _letters_apart(one: str, other: str) -> int:
    """Returns an edit distance in which one wrong letter, or two swapped letters, count as 2."""
    shared = sum(block.size for block in SequenceMatcher(None, one, other).get_matching_blocks())
    return len(one) + len(other) - 2 * shared


def is_release(ref: Ref) -> bool:
    return ref.kind == RELEASE.kind and ref.api_version == RELEASE.api_version


def split_target(text: str) -> tuple[str, str]:
    """Splits KIND/NAME into its two parts."""
    word, _, name = text.partition("/")
    if not word or not name:
        raise BadInput(f"{text!r} is not KIND/NAME; write it as in configmap/old-settings")
    return word, name


def _spellings(kind: Kind) -> tuple[str, ...]:
    return kind.kind.lower(), kind.plural, *kind.short_names


@cache
def built_in() -> Catalog:
    """Kubernetes' own kinds, for work without a cluster."""
    rows = (line.split() for line in files(__package__).joinpath("built_in_kinds.txt").read_text().splitlines())
    kinds = []
    for api_version, kind, plural, scope, *short_names in rows:
        group, _, version = api_version.rpartition("/")
        kinds.append(Kind(group, version, kind, plural, scope == "namespaced", short_names=tuple(short_names)))
    return Catalog(kinds)

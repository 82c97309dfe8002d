"""The API group, labels and annotations. Users' scripts depend on these names, so they must not change."""

GROUP = "apps.projectsveltos.io"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
TEST_KIND = "CleanerTest"  # A file for `cleaner test`. No cluster serves it.
PREFIX = "cleaner.projectsveltos.io"

CLEANER_LABEL = f"{PREFIX}/cleaner"
COPY_LABEL = f"{PREFIX}/copy-of"  # On a NamespacedReport that copies a part of this Cleaner's Report.
KEEPS_NAMESPACE = f"{PREFIX}/keeps-namespace"  # A label on a ConfigMap whose markers stand for its Namespace's.
KEEP = f"{PREFIX}/keep"
KEEP_UNTIL = f"{PREFIX}/keep-until"
IGNORE = f"{PREFIX}/ignore"
IGNORE_UNTIL = f"{PREFIX}/ignore-until"
PROPAGATION_POLICY = f"{PREFIX}/propagation-policy"
RUN_NOW = f"{PREFIX}/run-now"
PAUSED = f"{PREFIX}/paused"
FREEZE = f"{PREFIX}/freeze"
APPROVAL = f"{PREFIX}/approval"
UNUSED = f"{PREFIX}/unused"
LAST_DEPLOYED = f"{PREFIX}/last-deployed"  # Every Helm release is shown with it, for `ttlFrom`.
RESTORED_FROM = f"{PREFIX}/restored-from"

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
FIELD_MANAGER = "cleaner"
OPERATOR_NAMESPACE = "cleaner-system"
SYSTEM_NAMESPACES = frozenset({"kube-system", "kube-public", "kube-node-lease"})

# The extra parts of a Report have this suffix. A Cleaner's name may not, so Report names never collide.
PART_SUFFIX = r"[.]part-[0-9a-f]{12}-[0-9]+$"
# The copies of a cluster's Report have this prefix. A NamespacedCleaner's name may not.
COPY_PREFIX = "cluster."
# Set on the Secret that holds a replaced Secret's values. It holds the replaced Secret's annotations, as JSON.
COPIED_ANNOTATIONS = f"{PREFIX}/copied-annotations"
HISTORY_RETENTION, HISTORY_MAX_SIZE = "90d", "64Mi"  # The defaults of the operator's flags.
MAX_CONCURRENT_RUNS = 16  # The default of --max-concurrent-runs.
ROLLBACK_BUDGET = "256Mi"  # The default of --rollback-budget.
# The defaults of the operator's flags that begin with --namespace-.
NAMESPACE_LIMITS = {
    "max-cleaners": "10",
    "min-interval": "5m",
    "max-runs": "1",
    "max-timeout": "10m",
    "max-matches": "5000",
    "max-memory": "8Mi",
    "rollback-budget": "16Mi",
    "history-size": "2Mi",
}

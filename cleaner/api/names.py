"""The names that outside scripts are written against."""

GROUP = "apps.projectsveltos.io"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
PREFIX = "cleaner.projectsveltos.io"

CLEANER_LABEL = f"{PREFIX}/cleaner"
KEEP = f"{PREFIX}/keep"
KEEP_UNTIL = f"{PREFIX}/keep-until"
IGNORE = f"{PREFIX}/ignore"
IGNORE_UNTIL = f"{PREFIX}/ignore-until"
PROPAGATION_POLICY = f"{PREFIX}/propagation-policy"
RUN_NOW = f"{PREFIX}/run-now"
PAUSED = f"{PREFIX}/paused"
UNUSED = f"{PREFIX}/unused"

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
FIELD_MANAGER = "cleaner"
OPERATOR_NAMESPACE = "cleaner-system"
SYSTEM_NAMESPACES = frozenset({"kube-system", "kube-public", "kube-node-lease"})

# Further Report objects end like this. No Cleaner may, so their names never collide with another's Report.
PART_SUFFIX = r"[.]part-[0-9a-f]{12}-[0-9]+$"
# On the Secret that holds a replaced Secret's values: that one's annotations, as JSON.
COPIED_ANNOTATIONS = f"{PREFIX}/copied-annotations"

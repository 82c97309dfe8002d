image:
  # No image is published: build the Dockerfile and push it to a registry of your own.
  repository: cleaner-operator
  # Default: the chart's appVersion. A digest (sha256:...) takes its place.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# One acts, and the others stand by.
replicas: 2
# Run only the Cleaners with these labels, as in shard=a.
cleanerSelector: ""
# Refuse Cleaners that have no CleanerReport notification.
requireReportNotification: false
# The most runs at once. Each needs memory, so raise resources.limits with it. 0 means the default, 16.
maxConcurrentRuns: 0
# What messages call this cluster.
clusterName: ""
# The address at which people open the dashboard, such as https://cleaner.example.com. Messages link to it.
dashboardUrl: ""
# Log at debug level, with what scripts print.
verbose: false

# Cleaners that are installed, upgraded and removed with the release. Each has a name and a spec, and may have labels
# and annotations:
#   - name: finished-jobs
#     spec:
#       schedule: "0 3 * * *"
#       action: Scan
#       resourcePolicySet:
#         resourceSelectors:
#           - {group: batch, kind: Job, where: status.completionTime}
cleaners: []

crds:
  # auto: install and upgrade them, unless cleaner's CRDs are there already and belong to something else.
  # always: also then, with --take-ownership. never: leave them to you. Uninstalling never removes them.
  manage: auto

rbac:
  # read-only: Scans work, and deletes fail. kinds: act on those named below. everything: act on any kind.
  tier: everything
  # For the kinds tier, as in [{apiGroups: [batch], resources: [jobs]}].
  kinds: []
  # For the kinds tier: list every kind, Secrets too, so that no kept dependent goes unseen.
  readEverything: false
  # Allow update, for Transform, and create, for forceReplace and restore, on the kinds that the tier acts on.
  transform: true
  # The ServiceAccounts that a serviceAccountRef may name, as in [{namespace: team-a, names: [janitor]}].
  # Empty: any in the everything tier, and none in the others.
  impersonate: []

# What the operator lets any Cleaner do. One that breaks a restriction does not run, and its Ready condition says why.
restrictions:
  # Every Cleaner, a Scan too, must have a serviceAccountRef outside this namespace and Kubernetes' own.
  requireServiceAccount: false
  # The hosts of notifications and metricSource, as in [slack.com, "*.example.com", "prometheus.ops:9090"]. Empty: any.
  allowHosts: []
  # Where storeResourcePath may point, as in [/backups, s3://bucket/prefix]. Empty: anywhere.
  allowBackupPlaces: []
  # The most that all Cleaners' rollback copies may take in etcd, as in 512Mi. Empty: 256Mi.
  rollbackBudget: ""

# Let the built-in admin and edit roles write NamespacedCleaners, and run them. The operator must be allowed to
# impersonate their ServiceAccounts (see rbac.impersonate), and they reach only restrictions.allowHosts.
namespacedCleaners:
  enabled: false
  # For each namespace. 0 or "" means the default.
  limits:
    # How many of them run: the oldest. Default: 10.
    maxCleaners: 0
    # The least time between the scheduled runs of one, and between the runs that are asked for. Default: 5m.
    minInterval: ""
    # The most runs at once. Default: 1.
    maxRuns: 0
    # The longest spec.timeout. Default: 10m.
    maxTimeout: ""
    # The most matches of one, and the most memory that they may take as JSON. Defaults: 5000 and 8Mi.
    maxMatches: 0
    maxMemory: ""
    # The most that their rollback copies, and their history, may take in etcd. Defaults: 16Mi and 2Mi.
    rollbackBudget: ""
    historySize: ""

# The record of what was deleted, transformed and restored.
history:
  # How long a record is kept, as in 180d. Empty: 90d.
  retention: ""
  # The most that all records may take in etcd, as in 128Mi. Empty: 64Mi.
  maxSize: ""
  # Also keep them for good, in a folder such as backups.mountPath or in s3://bucket/prefix.
  archive: ""

serviceAccount:
  annotations: {}

# ValidatingAdmissionPolicies, which need Kubernetes 1.30. They hold for every Cleaner that deletes.
admission:
  requireServiceAccountRef: false
  requireGracePeriod: false
  # Hold every Transform to them too, and not only those with forceReplace.
  includeTransform: false
  # For Scans too: only a user who may impersonate a ServiceAccount can name it, or change a Cleaner that names it.
  requireRightToImpersonate: false

# A volume for storeResourcePath.
backups:
  enabled: false
  mountPath: /backups
  # Default: the chart creates a PVC, which is not deleted on uninstall.
  existingClaim: ""
  storageClassName: ""
  size: 5Gi
  # ReadWriteOnce keeps the replicas on one node. ReadWriteMany lets them spread.
  accessMode: ReadWriteOnce

metrics:
  # "[::]" on a cluster that has only IPv6.
  host: 0.0.0.0
  port: 8080
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  rules:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's sidecar.
  grafana:
    enabled: false
    labels:
      grafana_dashboard: "1"

# The web page.
dashboard:
  enabled: false
  # A Secret in the release's namespace, with the key `token`.
  tokenSecret: ""
  # Let those who have the token approve and run Cleaners, and keep and restore objects.
  allowChanges: false
  # The host names under which it is reached, besides localhost and its Service's.
  allowHosts: []
  resources:
    requests: {cpu: 10m, memory: 128Mi}
    limits: {memory: 512Mi}

podDisruptionBudget:
  enabled: true

resources:
  requests: {cpu: 50m, memory: 192Mi}
  limits: {memory: 1Gi}

# On OpenShift, the IDs that are 65532 are left out, and the cluster assigns its own.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault

# For a proxy, or the credentials of an S3 bucket.
env: []
envFrom: []
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

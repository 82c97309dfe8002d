# The first run is on 2 March at 03:22, and the grace period is 14 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-clusterrolebindings.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 21
objects:
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: bot}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: for-old-bot}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
  subjects: [{kind: ServiceAccount, namespace: shop, name: old-bot}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: for-bot}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
  subjects: [{kind: ServiceAccount, namespace: shop, name: bot}]
expect:
- {object: clusterrolebinding/for-old-bot, goesAt: "2027-03-16T03:22:00Z"}
- {object: clusterrolebinding/for-bot, stays: true}  # Its role and its subject exist.

# The first run is on 2 March at 03:20, and the grace period is 14 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-rolebindings.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 21
objects:
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: bot}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: for-old-bot}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
  subjects: [{kind: ServiceAccount, namespace: shop, name: old-bot}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: for-bot}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
  subjects: [{kind: ServiceAccount, namespace: shop, name: bot}]
expect:
- {object: rolebinding/for-old-bot, goesAt: "2027-03-16T03:20:00Z"}
- {object: rolebinding/for-bot, stays: true}  # Its role and its subject exist.

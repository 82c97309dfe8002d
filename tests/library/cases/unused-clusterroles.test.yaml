# The first run is on 2 March at 03:18, and the grace period is 30 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-clusterroles.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 35
objects:
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: unbound}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: readers}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
  subjects: [{kind: ServiceAccount, namespace: shop, name: default}]
expect:
- {object: clusterrole/unbound, goesAt: "2027-04-01T03:18:00Z"}
- {object: clusterrole/reader, stays: true}  # A binding names it.

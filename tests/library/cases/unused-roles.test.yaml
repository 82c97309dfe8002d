# The first run is on 2 March at 03:16, and the grace period is 14 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-roles.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 21
objects:
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: unbound}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: readers}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
  subjects: [{kind: ServiceAccount, namespace: shop, name: default}]
expect:
- {object: role/unbound, goesAt: "2027-03-16T03:16:00Z"}
- {object: role/reader, stays: true}  # A binding names it.

# The first run is on 2 March at 03:40, and the grace period is 7 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-replicasets.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 14
objects:
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: orphan}
  spec: {replicas: 0}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {replicas: 1}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web-1, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web}]}
  spec: {replicas: 0}
expect:
- {object: replicaset/orphan, goesAt: "2027-03-09T03:40:00Z"}
- {object: replicaset/web-1, stays: true}  # Its Deployment keeps it for rollback.

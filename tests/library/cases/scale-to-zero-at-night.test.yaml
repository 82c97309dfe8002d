# Runs are at 20:00, and leave out what is under 2 hours old.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/scale-to-zero-at-night.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 3
objects:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {sleep-at-night: "true"}}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, creationTimestamp: "2027-01-01T08:10:00Z"}
  spec: {replicas: 2}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db, creationTimestamp: "2027-01-01T08:10:00Z"}
  spec: {replicas: 1}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: asleep, creationTimestamp: "2027-01-01T08:10:00Z"}
  spec: {replicas: 0}
- {apiVersion: v1, kind: Namespace, metadata: {name: prod}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, namespace: prod, creationTimestamp: "2027-01-01T08:10:00Z"}
  spec: {replicas: 2}
expect:
- {object: deployment/web, transformedAt: "2027-03-01T20:00:00Z"}
- {object: statefulset/db, transformedAt: "2027-03-01T20:00:00Z"}
- {object: deployment/asleep, stays: true}
- {object: deployment/web, namespace: prod, stays: true}  # Its Namespace lacks the label.

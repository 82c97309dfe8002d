# The first run is on 2 March at 07:00.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/wake-in-the-morning.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 3
objects:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: web
    creationTimestamp: "2027-01-01T08:10:00Z"
    labels: {cleaner.projectsveltos.io/wake-replicas: "2"}
  spec: {replicas: 0}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: db
    creationTimestamp: "2027-01-01T08:10:00Z"
    labels: {cleaner.projectsveltos.io/wake-replicas: "1"}
  spec: {replicas: 0}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: switched-off, creationTimestamp: "2027-01-01T08:10:00Z"}
  spec: {replicas: 0}
expect:
- {object: deployment/web, transformedAt: "2027-03-02T07:00:00Z"}
- {object: statefulset/db, transformedAt: "2027-03-02T07:00:00Z"}
- {object: deployment/switched-off, stays: true}  # It has no count to go back to.

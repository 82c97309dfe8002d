# The first run is on 2 March at 11:36, and the grace period is 30 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-statefulsets.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 35
objects:
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: retired}
  spec: {replicas: 0}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db}
  spec: {replicas: 1}
expect:
- {object: statefulset/retired, goesAt: "2027-04-01T11:36:00Z"}
- {object: statefulset/db, stays: true}

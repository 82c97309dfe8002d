# Runs are at 25 past each hour. A Pod goes 1 day after the first run that finds it over an hour old.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/long-pending-pods.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 3
objects:
- apiVersion: v1
  kind: Pod
  metadata: {name: stuck, creationTimestamp: "2027-03-01T10:00:00Z"}
  status: {phase: Pending}
- apiVersion: v1
  kind: Pod
  metadata: {name: starting, creationTimestamp: "2027-03-01T11:50:00Z"}
  status: {phase: Pending}
- apiVersion: v1
  kind: Pod
  metadata: {name: web, creationTimestamp: "2027-01-01T08:10:00Z"}
  status: {phase: Running}
expect:
- {object: pod/stuck, goesAt: "2027-03-02T12:25:00Z"}
- {object: pod/starting, goesAt: "2027-03-02T13:25:00Z"}  # It is too young for the run at 12:25.
- {object: pod/web, stays: true}

# The first run is at 12:35, and the next, at 18:35, is after the grace period of 1 hour.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/stuck-terminating.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 1
objects:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: stuck, deletionTimestamp: "2027-02-27T00:00:00Z", finalizers: [example.com/lock]}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: guarded, finalizers: [example.com/lock]}
expect:
- {object: configmap/stuck, goesAt: "2027-03-01T18:35:00Z"}
- {object: configmap/guarded, stays: true}  # Nobody has deleted it.

# The first run is at 12:05, and the grace period is 1 day.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/evicted-pods.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 3
objects:
- apiVersion: v1
  kind: Pod
  metadata: {name: evicted}
  status: {phase: Failed, reason: Evicted}
- apiVersion: v1
  kind: Pod
  metadata: {name: timed-out}
  status: {phase: Failed, reason: DeadlineExceeded}
expect:
- {object: pod/evicted, goesAt: "2027-03-02T12:05:00Z"}
- {object: pod/timed-out, stays: true}  # It failed for another reason.

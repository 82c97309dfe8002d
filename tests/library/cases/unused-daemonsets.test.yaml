# The first run is on 2 March at 03:38, and the grace period is 30 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-daemonsets.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 35
objects:
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: gpu-driver}
  status: {desiredNumberScheduled: 0, observedGeneration: 1}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: logs}
  status: {desiredNumberScheduled: 1, observedGeneration: 1}
expect:
- {object: daemonset/gpu-driver, goesAt: "2027-04-01T03:38:00Z"}
- {object: daemonset/logs, stays: true}  # A Node should run it.

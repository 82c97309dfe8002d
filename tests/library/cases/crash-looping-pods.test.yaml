# The first run is at 12:15, and the grace period is 6 hours.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/crash-looping-pods.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 2
objects:
- apiVersion: v1
  kind: Pod
  metadata: {name: looping}
  status:
    containerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: looping-in-init}
  status:
    initContainerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: recovered}
  status:
    containerStatuses: [{name: main, restartCount: 40, state: {running: {}}}]
expect:
- {object: pod/looping, goesAt: "2027-03-01T18:15:00Z"}
- {object: pod/looping-in-init, goesAt: "2027-03-01T18:15:00Z"}
- {object: pod/recovered, stays: true}

# The first run is on 2 March at 03:14, and the grace period is 30 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-priorityclasses.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 35
objects:
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: batch}}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: main, image: example.com/web}]
    priorityClassName: urgent
  status: {phase: Running}
expect:
- {object: priorityclass/batch, goesAt: "2027-04-01T03:14:00Z"}
- {object: priorityclass/urgent, stays: true}  # The Pod names it.

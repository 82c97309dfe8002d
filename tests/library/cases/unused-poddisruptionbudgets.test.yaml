# The first run is on 2 March at 03:30, and the grace period is 14 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-poddisruptionbudgets.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 21
objects:
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: retired}
  spec: {selector: {matchLabels: {app: retired}}}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {selector: {matchLabels: {app: web}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web, labels: {app: web}}
  spec:
    containers: [{name: main, image: example.com/web}]
  status: {phase: Running}
expect:
- {object: poddisruptionbudget/retired, goesAt: "2027-03-16T03:30:00Z"}
- {object: poddisruptionbudget/web, stays: true}  # It selects the Pod.

# The first run is on 2 March at 03:32, and the grace period is 30 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-networkpolicies.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 35
objects:
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata: {name: retired}
  spec: {podSelector: {matchLabels: {app: retired}}}
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata: {name: web}
  spec: {podSelector: {matchLabels: {app: web}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web, labels: {app: web}}
  spec:
    containers: [{name: main, image: example.com/web}]
  status: {phase: Running}
expect:
- {object: networkpolicy/retired, goesAt: "2027-04-01T03:32:00Z"}
- {object: networkpolicy/web, stays: true}  # It selects the Pod.

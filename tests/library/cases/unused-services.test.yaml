# The first run is on 2 March at 03:24, and the grace period is 14 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-services.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 21
objects:
- apiVersion: v1
  kind: Service
  metadata: {name: retired}
  spec: {selector: {app: retired}}
- apiVersion: v1
  kind: Service
  metadata: {name: web}
  spec: {selector: {app: web}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web, labels: {app: web}}
  spec:
    containers: [{name: main, image: example.com/web}]
  status: {phase: Running}
expect:
- {object: service/retired, goesAt: "2027-03-16T03:24:00Z"}
- {object: service/web, stays: true}  # It selects the Pod.

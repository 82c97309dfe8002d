# The first run is on 2 March at 03:44, and the grace period is 3 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/finished-pods.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 7
objects:
- apiVersion: v1
  kind: Pod
  metadata: {name: done}
  status: {phase: Succeeded}
- apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: main, image: example.com/web}]
  status: {phase: Running}
expect:
- {object: pod/done, goesAt: "2027-03-05T03:44:00Z"}
- {object: pod/web, stays: true}  # It is running.

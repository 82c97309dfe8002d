# The first run is on 2 March at 03:04, and the grace period is 30 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-secrets.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 35
objects:
- {apiVersion: v1, kind: Secret, metadata: {name: old-token}}
- {apiVersion: v1, kind: Secret, metadata: {name: registry}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: main, image: example.com/web}]
    imagePullSecrets: [{name: registry}]
  status: {phase: Running}
expect:
- {object: secret/old-token, goesAt: "2027-04-01T03:04:00Z"}
- {object: secret/registry, stays: true}  # The Pod pulls with it.

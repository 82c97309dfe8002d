# The first run is on 2 March at 03:08, and the grace period is 30 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-persistentvolumeclaims.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 35
objects:
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: db-copy}}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: uploads}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: main, image: example.com/web}]
    volumes: [{name: files, persistentVolumeClaim: {claimName: uploads}}]
  status: {phase: Running}
expect:
- {object: persistentvolumeclaim/db-copy, goesAt: "2027-04-01T03:08:00Z"}
- {object: persistentvolumeclaim/uploads, stays: true}  # The Pod mounts it.

# The first run is on 2 March at 03:10, and the grace period is 30 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-persistentvolumes.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 35
objects:
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: released}
  spec: {persistentVolumeReclaimPolicy: Retain, claimRef: {namespace: shop, name: for-released, uid: "1"}}
  status: {phase: Released}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: bound}
  spec: {persistentVolumeReclaimPolicy: Retain, claimRef: {namespace: shop, name: for-bound, uid: "1"}}
  status: {phase: Bound}
- apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: main, image: example.com/web}]
    volumes: [{name: files, persistentVolumeClaim: {claimName: for-bound}}]
expect:
- {object: pv/released, goesAt: "2027-04-01T03:10:00Z"}
- {object: pv/bound, stays: true}

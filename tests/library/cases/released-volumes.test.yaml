# The first run is at 12:35, and the grace period is 1 day.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/released-volumes.yaml]
playScans: true
now: "2027-03-01T12:00:00Z"
days: 3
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
  kind: PersistentVolume
  metadata: {name: reclaimed}
  spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: for-reclaimed, uid: "1"}}
  status: {phase: Released}
expect:
- {object: pv/released, transformedAt: "2027-03-02T12:35:00Z"}
- {object: pv/bound, stays: true}
- {object: pv/reclaimed, stays: true}  # Kubernetes deletes it, so it is left alone.

# The first run is on 2 March at 03:12, and the grace period is 30 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-storageclasses.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 35
objects:
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: slow}}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data}
  spec: {storageClassName: fast}
- apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: main, image: example.com/web}]
    volumes: [{name: files, persistentVolumeClaim: {claimName: data}}]
expect:
- {object: storageclass/slow, goesAt: "2027-04-01T03:12:00Z"}
- {object: storageclass/fast, stays: true}  # The PVC names it.

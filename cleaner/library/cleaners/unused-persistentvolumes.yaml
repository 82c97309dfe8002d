# Under reclaim policy Retain, the disk outlives its PersistentVolume. Remove it at your storage provider too.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-persistentvolumes
  annotations:
    kubernetes.io/description: Volumes with no PVC
spec:
  schedule: "10 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - kind: PersistentVolume
      unused: true
  resourceDeleteConditions:
    duration: 30d
  allowProtectedKinds: [PersistentVolume]

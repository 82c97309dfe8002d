# Under reclaim policy Delete, a PVC's data goes with it, and no backup of the object brings that back.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-persistentvolumeclaims
  annotations:
    kubernetes.io/description: PVCs that nothing mounts or could mount
spec:
  schedule: "8 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - kind: PersistentVolumeClaim
      unused: true
  resourceDeleteConditions:
    duration: 30d
  allowProtectedKinds: [PersistentVolumeClaim]
  maxRecreations: 2  # What keeps coming back is wanted by something.

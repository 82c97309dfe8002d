apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-storageclasses
  annotations:
    kubernetes.io/description: StorageClasses that no PVC or volume names
spec:
  schedule: "12 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: storage.k8s.io
      kind: StorageClass
      unused: true
  resourceDeleteConditions:
    duration: 30d
  maxRecreations: 2  # What keeps coming back is wanted by something.

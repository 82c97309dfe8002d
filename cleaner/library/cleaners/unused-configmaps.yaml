# One that a workload beside it may read is kept. Mark those that are read from elsewhere with `cleaner keep`.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-configmaps
  annotations:
    kubernetes.io/description: ConfigMaps that nothing refers to
spec:
  schedule: "2 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - kind: ConfigMap
      unused: true
  resourceDeleteConditions:
    duration: 14d
  maxRecreations: 2  # What keeps coming back is wanted by something.

# One that a workload beside it may read is kept. Mark those that are read from elsewhere with `cleaner keep`.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-secrets
  annotations:
    kubernetes.io/description: Secrets that nothing refers to
spec:
  schedule: "4 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - kind: Secret
      unused: true
  resourceDeleteConditions:
    duration: 30d
  maxRecreations: 2  # What keeps coming back is wanted by something.

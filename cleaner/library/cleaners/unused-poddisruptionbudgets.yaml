apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-poddisruptionbudgets
  annotations:
    kubernetes.io/description: Disruption budgets that select nothing
spec:
  schedule: "30 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: policy
      kind: PodDisruptionBudget
      unused: true
  resourceDeleteConditions:
    duration: 14d
  maxRecreations: 2  # What keeps coming back is wanted by something.

apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-networkpolicies
  annotations:
    kubernetes.io/description: NetworkPolicies that select nothing
spec:
  schedule: "32 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: networking.k8s.io
      kind: NetworkPolicy
      unused: true
  resourceDeleteConditions:
    duration: 30d
  maxRecreations: 2  # What keeps coming back is wanted by something.

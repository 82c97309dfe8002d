apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-clusterroles
  annotations:
    kubernetes.io/description: ClusterRoles that nothing binds or aggregates
spec:
  schedule: "18 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: rbac.authorization.k8s.io
      kind: ClusterRole
      unused: true
  resourceDeleteConditions:
    duration: 30d
  maxRecreations: 2  # What keeps coming back is wanted by something.

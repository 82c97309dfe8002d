apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-roles
  annotations:
    kubernetes.io/description: Roles that nothing binds
spec:
  schedule: "16 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: rbac.authorization.k8s.io
      kind: Role
      unused: true
  resourceDeleteConditions:
    duration: 14d
  maxRecreations: 2  # What keeps coming back is wanted by something.

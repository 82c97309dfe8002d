apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-serviceaccounts
  annotations:
    kubernetes.io/description: ServiceAccounts that nothing runs as or refers to
spec:
  schedule: "6 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - kind: ServiceAccount
      unused: true
  resourceDeleteConditions:
    duration: 30d
  maxRecreations: 2  # What keeps coming back is wanted by something.

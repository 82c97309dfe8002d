apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-services
  annotations:
    kubernetes.io/description: Services with nothing behind them
spec:
  schedule: "24 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - kind: Service
      unused: true
  resourceDeleteConditions:
    duration: 14d
  maxRecreations: 2  # What keeps coming back is wanted by something.

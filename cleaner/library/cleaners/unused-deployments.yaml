# The grace period outlasts nights, weekends and holidays at zero replicas.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-deployments
  annotations:
    kubernetes.io/description: Deployments left at zero replicas
spec:
  schedule: "34 11 * * *"  # By day, so that what is scaled to zero only at night never counts as unused.
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: apps
      kind: Deployment
      unused: true
  resourceDeleteConditions:
    duration: 30d
  maxRecreations: 2  # What keeps coming back is wanted by something.

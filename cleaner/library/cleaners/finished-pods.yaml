apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: finished-pods
  annotations:
    kubernetes.io/description: Pods that have ended and that no owner holds
spec:
  schedule: "44 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - kind: Pod
      unused: true
  resourceDeleteConditions:
    duration: 3d
  keepManaged: [ArgoCD, Flux]  # They would create it again.

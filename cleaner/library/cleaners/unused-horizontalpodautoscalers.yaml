apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-horizontalpodautoscalers
  annotations:
    kubernetes.io/description: Autoscalers whose target is gone
spec:
  schedule: "28 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: autoscaling
      kind: HorizontalPodAutoscaler
      unused: true
  resourceDeleteConditions:
    duration: 7d
  maxRecreations: 2  # What keeps coming back is wanted by something.

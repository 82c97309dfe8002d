apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-priorityclasses
  annotations:
    kubernetes.io/description: PriorityClasses that no Pod or template names
spec:
  schedule: "14 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: scheduling.k8s.io
      kind: PriorityClass
      unused: true
  resourceDeleteConditions:
    duration: 30d
  maxRecreations: 2  # What keeps coming back is wanted by something.

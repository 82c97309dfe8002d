apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-daemonsets
  annotations:
    kubernetes.io/description: DaemonSets that no Node runs
spec:
  schedule: "38 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: apps
      kind: DaemonSet
      unused: true
  resourceDeleteConditions:
    duration: 30d
  maxRecreations: 2  # What keeps coming back is wanted by something.

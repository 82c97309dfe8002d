apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-rolebindings
  annotations:
    kubernetes.io/description: RoleBindings whose role or subjects are gone
spec:
  schedule: "20 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: rbac.authorization.k8s.io
      kind: RoleBinding
      unused: true
  resourceDeleteConditions:
    duration: 14d
  maxRecreations: 2  # What keeps coming back is wanted by something.

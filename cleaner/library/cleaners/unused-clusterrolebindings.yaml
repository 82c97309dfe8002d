apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-clusterrolebindings
  annotations:
    kubernetes.io/description: ClusterRoleBindings whose role or subjects are gone
spec:
  schedule: "22 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: rbac.authorization.k8s.io
      kind: ClusterRoleBinding
      unused: true
  resourceDeleteConditions:
    duration: 14d
  maxRecreations: 2  # What keeps coming back is wanted by something.

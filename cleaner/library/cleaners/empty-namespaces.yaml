apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: empty-namespaces
  annotations:
    kubernetes.io/description: Namespaces with nothing in them
spec:
  schedule: "50 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - kind: Namespace
      unused: true
  resourceDeleteConditions:
    duration: 14d
  allowProtectedKinds: [Namespace]
  maxRecreations: 2  # What keeps coming back is wanted by something.

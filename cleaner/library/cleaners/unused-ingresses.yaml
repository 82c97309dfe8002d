apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-ingresses
  annotations:
    kubernetes.io/description: Ingresses whose Services are all gone
spec:
  schedule: "26 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: networking.k8s.io
      kind: Ingress
      unused: true
  resourceDeleteConditions:
    duration: 14d
  maxRecreations: 2  # What keeps coming back is wanted by something.

apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: unused-crds
  annotations:
    kubernetes.io/description: CRDs with no objects and no role that grants them
spec:
  schedule: "48 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: apiextensions.k8s.io
      kind: CustomResourceDefinition
      unused: true
  resourceDeleteConditions:
    duration: 30d
  allowProtectedKinds: [CustomResourceDefinition]
  maxRecreations: 2  # What keeps coming back is wanted by something.

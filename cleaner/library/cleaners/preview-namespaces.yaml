# A Namespace that holds PVCs is kept. To delete their data too, add PersistentVolumeClaim to allowProtectedKinds.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: preview-namespaces
  annotations:
    kubernetes.io/description: Namespaces named pr-NUMBER or preview-*, or labelled env=preview, over a week old
spec:
  schedule: "58 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - kind: Namespace
      where: >-
        (regex_match('^(pr-[0-9]+(-|$)|preview-)', metadata.name) || metadata.labels.env == 'preview')
        && metadata.creationTimestamp && age(metadata.creationTimestamp) > duration('7d')
  resourceDeleteConditions:
    duration: 2d
  allowProtectedKinds: [Namespace]
  keepManaged: [ArgoCD, Flux]  # They would create it again.

# Give a release a TTL with: helm upgrade --install ... --labels cleaner.projectsveltos.io/ttl=3d
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: expired-helm-releases
  annotations:
    kubernetes.io/description: Helm releases whose TTL label has run out since they were last deployed
spec:
  schedule: "*/15 * * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: helm.sh
      kind: Release
      expired: true
      ttlFrom: [cleaner.projectsveltos.io/last-deployed]
  resourceDeleteConditions:
    duration: 1h

# Also follows the markers of kube-janitor, Kyverno and k8s-ttl-controller.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: expired-objects
  annotations:
    kubernetes.io/description: Objects of any kind whose TTL annotation or label has run out
spec:
  schedule: "*/15 * * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - kind: "*"
      expired: true
  resourceDeleteConditions:
    duration: 1h
  deleteOptions:
    propagationPolicy: Background  # Without it, an expired Job's Pods stay behind.
  allowProtectedKinds: [Namespace, PersistentVolumeClaim]
  keepManaged: [ArgoCD, Flux]  # They would create it again.

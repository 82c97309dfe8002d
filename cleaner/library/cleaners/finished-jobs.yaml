apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: finished-jobs
  annotations:
    kubernetes.io/description: Completed and failed Jobs that no CronJob or other owner holds
spec:
  schedule: "42 3 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: batch
      kind: Job
      unused: true
  resourceDeleteConditions:
    duration: 3d
  deleteOptions:
    propagationPolicy: Background  # Without it, the Job's Pods stay behind.
  keepManaged: [ArgoCD, Flux]  # They would create it again.

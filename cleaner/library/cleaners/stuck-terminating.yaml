# This one is for reading: leave it a Scan. Deleting such an object again does nothing, and taking its finalizer off
# leaves behind whatever that finalizer was to clean up, such as a load balancer or a disk.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: stuck-terminating
  annotations:
    kubernetes.io/description: Objects of any kind that have been terminating for over an hour, whoever deleted them
spec:
  schedule: "35 */6 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - kind: "*"
      excludeDeleted: false
      where: metadata.deletionTimestamp && age(metadata.deletionTimestamp) > duration('1h')
  resourceDeleteConditions:
    duration: 1h
  deleteOptions:
    propagationPolicy: Background

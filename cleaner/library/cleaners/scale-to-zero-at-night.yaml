# Apply it together with wake-in-the-morning, which brings the replicas back, and set timeZone to yours in both.
# To put both to work, set action: Transform. (`cleaner approve` would let through only the first night's objects.)
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: scale-to-zero-at-night
  annotations:
    kubernetes.io/description: Workloads in namespaces labelled sleep-at-night=true, to scale to zero at 20:00
spec:
  schedule: "0 20 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: apps
      kind: Deployment
      namespaceSelector: sleep-at-night=true
      where: spec.replicas > `0`
    - group: apps
      kind: StatefulSet
      namespaceSelector: sleep-at-night=true
      where: spec.replicas > `0`
  resourceDeleteConditions:
    objectAge: 2h
  transform: |
    function transform()
      obj.metadata.labels = obj.metadata.labels or {}
      obj.metadata.labels["cleaner.projectsveltos.io/wake-replicas"] = tostring(obj.spec.replicas)
      obj.spec.replicas = 0
      return {resource = obj}
    end
  timeZone: UTC
  startingDeadlineSeconds: 3600  # A run that was missed must not happen in the morning.
  rollback: {storage: Report}

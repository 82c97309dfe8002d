# The partner of scale-to-zero-at-night. Give both the same timeZone, and set action: Transform to put them to work.
# It looks in every namespace, so a workload still wakes if its namespace lost the sleep-at-night label overnight.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: wake-in-the-morning
  annotations:
    kubernetes.io/description: Workloads that scale-to-zero-at-night put to sleep, to scale up again at 07:00
spec:
  schedule: "0 7 * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - group: apps
      kind: Deployment
      labelSelector: cleaner.projectsveltos.io/wake-replicas
    - group: apps
      kind: StatefulSet
      labelSelector: cleaner.projectsveltos.io/wake-replicas
  resourceDeleteConditions:
    objectAge: 1m
  transform: |
    function transform()
      local label = "cleaner.projectsveltos.io/wake-replicas"
      -- A workload that someone scaled up overnight keeps its count.
      if obj.spec.replicas == 0 then
        local count = string.match(obj.metadata.labels[label], "^%d+$")
        obj.spec.replicas = tonumber(count or error("the label " .. label .. " must be a whole number"))
      end
      obj.metadata.labels[label] = nil
      return {resource = obj}
    end
  timeZone: UTC
  startingDeadlineSeconds: 43200  # A run that was missed is made up until 19:00.

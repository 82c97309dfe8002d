# Preview Deployments older than a week, acted on only in working hours and never over the year's end.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: windows
spec:
  schedule: "0 * * * *"
  timeZone: Europe/Berlin
  action: Scan
  windows:
    allow: ["Mon-Thu 09:00-16:00", "Fri 09:00-12:00"]
    deny:
    - {from: "2027-12-20", until: "2028-01-03", reason: year-end freeze}
  resourcePolicySet:
    resourceSelectors:
    - group: apps
      kind: Deployment
      namespace: previews
  resourceDeleteConditions:
    objectAge: 7d

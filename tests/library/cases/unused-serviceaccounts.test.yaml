# The first run is on 2 March at 03:06, and the grace period is 30 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-serviceaccounts.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 35
objects:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: old-bot}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: bot}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: main, image: example.com/web}]
    serviceAccountName: bot
  status: {phase: Running}
expect:
- {object: serviceaccount/old-bot, goesAt: "2027-04-01T03:06:00Z"}
- {object: serviceaccount/bot, stays: true}  # The Pod runs as it.

# The first run is on 2 March at 11:34, and the grace period is 30 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-deployments.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 35
objects:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: retired}
  spec: {replicas: 0}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: worker}
  spec: {replicas: 0}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: worker}
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}}
expect:
- {object: deployment/retired, goesAt: "2027-04-01T11:34:00Z"}
- {object: deployment/worker, stays: true}  # An autoscaler targets it.

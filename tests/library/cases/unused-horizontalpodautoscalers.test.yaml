# The first run is on 2 March at 03:28, and the grace period is 7 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-horizontalpodautoscalers.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 14
objects:
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: retired}
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: retired}}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: web}
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {replicas: 1}
expect:
- {object: hpa/retired, goesAt: "2027-03-09T03:28:00Z"}
- {object: hpa/web, stays: true}  # Its target exists.

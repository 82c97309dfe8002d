# The first run is on 2 March at 03:26, and the grace period is 14 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-ingresses.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 21
objects:
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata: {name: retired}
  spec: {defaultBackend: {service: {name: retired}}}
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata: {name: web}
  spec: {defaultBackend: {service: {name: web}}}
- {apiVersion: v1, kind: Service, metadata: {name: web}}
expect:
- {object: ingress/retired, goesAt: "2027-03-16T03:26:00Z"}
- {object: ingress/web, stays: true}  # Its Service exists.

# The first run is on 2 March at 03:50, and the grace period is 14 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/empty-namespaces.yaml]
playScans: true
now: "2027-03-01T12:00:00Z"
days: 21
objects:
- {apiVersion: v1, kind: Namespace, metadata: {name: workshop}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: workshop}}
- {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
expect:
- {object: namespace/workshop, goesAt: "2027-03-16T03:50:00Z"}
- {object: serviceaccount/default, namespace: workshop, goesAt: "2027-03-16T03:50:00Z", goesWith: namespace/workshop}
- {object: namespace/shop, stays: true}  # It holds a ConfigMap.

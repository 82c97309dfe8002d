# The first run is on 2 March at 03:02, and the grace period is 14 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-configmaps.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 21
objects:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: old-flags}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: main, image: example.com/web}]
    volumes: [{name: config, configMap: {name: settings}}]
  status: {phase: Running}
expect:
- {object: configmap/old-flags, goesAt: "2027-03-16T03:02:00Z"}
- {object: configmap/settings, stays: true}  # The Pod mounts it.

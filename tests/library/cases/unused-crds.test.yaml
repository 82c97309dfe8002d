# The first run is on 2 March at 03:48, and the grace period is 30 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-crds.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 35
objects:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: gadgets.example.org}
  spec:
    group: example.org
    scope: Namespaced
    names: {kind: Gadget, plural: gadgets}
    versions: [{name: v1, served: true, storage: true}]
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {kind: Widget, plural: widgets}
    versions: [{name: v1, served: true, storage: true}]
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: one}}
expect:
- {object: crd/gadgets.example.org, goesAt: "2027-04-01T03:48:00Z"}
- {object: crd/widgets.example.com, stays: true}  # It has an object.

# Runs are at 03:58, from 2 March on. A Namespace goes 2 days after the first run that finds it over a week old.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/preview-namespaces.yaml]
playScans: true
now: "2027-03-01T12:00:00Z"
days: 7
objects:
- {apiVersion: v1, kind: Namespace, metadata: {name: pr-41, creationTimestamp: "2027-01-01T08:10:00Z"}}
- {apiVersion: v1, kind: Namespace, metadata: {name: preview-cart, creationTimestamp: "2027-01-01T08:10:00Z"}}
- apiVersion: v1
  kind: Namespace
  metadata: {name: demo, creationTimestamp: "2027-01-01T08:10:00Z", labels: {env: preview}}
- {apiVersion: v1, kind: Namespace, metadata: {name: pr-42, creationTimestamp: "2027-02-24T03:00:00Z"}}
- {apiVersion: v1, kind: Namespace, metadata: {name: pr-agency, creationTimestamp: "2027-01-01T08:10:00Z"}}
- {apiVersion: v1, kind: Namespace, metadata: {name: pr-2go, creationTimestamp: "2027-01-01T08:10:00Z"}}
- {apiVersion: v1, kind: Namespace, metadata: {name: previews, creationTimestamp: "2027-01-01T08:10:00Z"}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: pr-41}}
expect:
- {object: namespace/pr-41, goesAt: "2027-03-04T03:58:00Z"}
- {object: namespace/preview-cart, goesAt: "2027-03-04T03:58:00Z"}
- {object: namespace/demo, goesAt: "2027-03-04T03:58:00Z"}
- {object: deployment/web, namespace: pr-41, goesAt: "2027-03-04T03:58:00Z", goesWith: namespace/pr-41}
- {object: namespace/pr-42, goesAt: "2027-03-05T03:58:00Z"}  # It is a week old on 3 March.
- {object: namespace/pr-agency, stays: true}
- {object: namespace/pr-2go, stays: true}
- {object: namespace/previews, stays: true}

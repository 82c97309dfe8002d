# Runs are 15 minutes apart, from 12:15 on. An object goes 1 hour after the first run that finds it expired.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/expired-objects.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 7
objects:
- apiVersion: v1
  kind: Secret
  metadata:
    name: expired
    creationTimestamp: "2027-01-01T08:10:00Z"
    annotations: {cleaner.projectsveltos.io/ttl: 59d}
- apiVersion: v1
  kind: Secret
  metadata:
    name: expiring
    creationTimestamp: "2027-01-01T08:10:00Z"
    annotations: {cleaner.projectsveltos.io/ttl: 61d}
- apiVersion: v1
  kind: Secret
  metadata:
    name: long-lived
    creationTimestamp: "2027-01-01T08:10:00Z"
    annotations: {cleaner.projectsveltos.io/ttl: 90d}
- apiVersion: v1
  kind: Namespace
  metadata: {name: workshop, creationTimestamp: "2027-01-01T08:10:00Z", annotations: {janitor/ttl: 1w}}
expect:
- {object: secret/expired, goesAt: "2027-03-01T13:15:00Z"}
- {object: namespace/workshop, goesAt: "2027-03-01T13:15:00Z"}
- {object: secret/expiring, goesAt: "2027-03-03T09:15:00Z"}  # Its TTL runs out at 08:10 that day.
- {object: secret/long-lived, stays: true}  # Its TTL runs out in April.

# A TTL counts from the last upgrade, and the grace period is an hour.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/expired-helm-releases.yaml]
playScans: true
namespace: previews
now: "2027-03-01T12:00:00Z"
days: 7
objects:
- apiVersion: helm.sh/v1
  kind: Release
  metadata:
    name: pr-41
    creationTimestamp: "2027-02-20T09:00:00Z"
    labels: {cleaner.projectsveltos.io/ttl: 3d}
    annotations: {cleaner.projectsveltos.io/last-deployed: "2027-02-28T09:00:00Z"}
- apiVersion: helm.sh/v1
  kind: Release
  metadata:
    name: showroom
    creationTimestamp: "2027-01-01T09:00:00Z"
expect:
- {object: release/pr-41, goesAt: "2027-03-03T10:00:00Z"}
- {object: release/showroom, stays: true}  # It has no TTL.

# The first run is on 2 March at 03:02, and the grace period is 7 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/old-helm-revisions.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 14
objects:
- apiVersion: v1
  kind: Secret
  metadata:
    name: shop.v1
    creationTimestamp: "2027-02-09T09:00:00Z"
    labels: {owner: helm, name: shop, status: deployed}
  type: helm.sh/release.v1
- apiVersion: v1
  kind: Secret
  metadata:
    name: shop.v2
    creationTimestamp: "2027-02-20T09:00:00Z"
    labels: {owner: helm, name: shop, status: superseded}
  type: helm.sh/release.v1
- apiVersion: v1
  kind: Secret
  metadata:
    name: shop.v3
    creationTimestamp: "2027-02-21T09:00:00Z"
    labels: {owner: helm, name: shop, status: superseded}
  type: helm.sh/release.v1
- apiVersion: v1
  kind: Secret
  metadata:
    name: shop.v4
    creationTimestamp: "2027-02-22T09:00:00Z"
    labels: {owner: helm, name: shop, status: superseded}
  type: helm.sh/release.v1
- apiVersion: v1
  kind: Secret
  metadata:
    name: shop.v5
    creationTimestamp: "2027-02-23T09:00:00Z"
    labels: {owner: helm, name: shop, status: superseded}
  type: helm.sh/release.v1
- apiVersion: v1
  kind: Secret
  metadata:
    name: look-alike
    creationTimestamp: "2027-02-09T09:00:00Z"
    labels: {owner: helm, name: shop, status: superseded}
  type: Opaque
- apiVersion: v1
  kind: Secret
  metadata:
    name: blog.v1
    creationTimestamp: "2027-02-01T09:00:00Z"
    labels: {owner: helm, name: blog, status: superseded}
  type: helm.sh/release.v1
expect:
- {object: secret/shop.v2, goesAt: "2027-03-09T03:02:00Z"}
- {object: secret/shop.v1, stays: true}  # It is the deployed one.
- {object: secret/shop.v3, stays: true}  # It is among the newest three.
- {object: secret/look-alike, stays: true}  # It is not of Helm's type.
- {object: secret/blog.v1, stays: true}  # Each release is counted apart.

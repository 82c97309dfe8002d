# The first run is on 2 March at 03:46, and the grace period is 7 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/unused-volumeattachments.yaml]
playScans: true
now: "2027-03-01T12:00:00Z"
days: 14
objects:
- {apiVersion: v1, kind: Node, metadata: {name: node-2}}
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata: {name: on-node-1}
  spec: {nodeName: node-1}
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata: {name: on-node-2}
  spec: {nodeName: node-2}
expect:
- {object: volumeattachment/on-node-1, goesAt: "2027-03-09T03:46:00Z"}
- {object: volumeattachment/on-node-2, stays: true}  # Its Node exists.

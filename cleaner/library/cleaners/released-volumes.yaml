# The volume stays reserved for a PVC of the same namespace and name, so no other PVC gets its data.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: released-volumes
  annotations:
    kubernetes.io/description: Released volumes with their data retained, to make Available again
spec:
  schedule: "35 * * * *"
  action: Scan
  resourcePolicySet:
    resourceSelectors:
    - kind: PersistentVolume
      where: status.phase == 'Released' && spec.persistentVolumeReclaimPolicy == 'Retain' && spec.claimRef.uid
  resourceDeleteConditions:
    duration: 1d
  patch: '{"spec": {"claimRef": {"uid": null, "resourceVersion": null}}}'

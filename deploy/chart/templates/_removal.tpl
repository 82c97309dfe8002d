{{/*
A hook that removes a Cleaner. It takes a list of the name and the hook's event. Helm deletes the object of that name,
creates this stand-in, which never runs, and deletes that too.
*/}}
{{- define "cleaner.removal" -}}
---
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: {{ first . | quote }}
  annotations:
    helm.sh/hook: {{ last . }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
spec:
  schedule: "@yearly"
  suspend: true
  action: Scan
  resourcePolicySet:
    resourceSelectors: [{kind: Namespace}]
{{- end }}

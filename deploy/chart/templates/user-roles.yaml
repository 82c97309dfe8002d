{{- /* None is aggregated: a Report can hold whole objects, and a Cleaner can use the operator's rights. */}}
{{- $reading := list "get" "list" "watch" }}
{{- $writing := concat $reading (list "create" "update" "patch" "delete") }}
{{- range $role := list "view" "author" "edit" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "cleaner.name" $ }}-{{ $role }}
  labels:
    {{- include "cleaner.labels" (list $ "roles") | nindent 4 }}
rules:
  - apiGroups: [apps.projectsveltos.io]
    resources: [cleaners, reports, historychunks]
    verbs: {{ toJson (ternary $writing $reading (eq $role "edit")) }}
  - apiGroups: [apps.projectsveltos.io]
    resources: [namespacedcleaners, namespacedreports]
    verbs: {{ toJson $reading }}
  {{- if eq $role "author" }}
  - apiGroups: [apps.projectsveltos.io]
    resources: [cleaners]
    verbs: {{ toJson $writing }}
  {{- end }}
{{- end }}

{{- /* No built-in role may write a NamespacedReport: it holds the history that decides when an object is due. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "cleaner.name" . }}-team-view
  labels:
    {{- include "cleaner.labels" (list . "roles") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [apps.projectsveltos.io]
    resources: [namespacedcleaners, namespacedreports]
    verbs: [get, list, watch]
{{- if (.Values.namespacedCleaners).enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "cleaner.name" . }}-team-edit
  labels:
    {{- include "cleaner.labels" (list . "roles") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  # Not their status, which holds the lock and what was delivered.
  - apiGroups: [apps.projectsveltos.io]
    resources: [namespacedcleaners]
    verbs: [create, update, patch, delete, deletecollection]
{{- end }}

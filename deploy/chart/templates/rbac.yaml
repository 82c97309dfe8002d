{{- $name := include "cleaner.name" . }}
{{- $labels := include "cleaner.labels" (list . "operator") }}
{{- $rbac := .Values.rbac }}
{{- if ne (eq $rbac.tier "kinds") (not (empty $rbac.kinds)) }}
{{- fail "rbac.kinds and rbac.tier=kinds go together: set both, or neither" }}
{{- end }}
{{- $namespaced := (.Values.namespacedCleaners).enabled }}
{{- /* The right to impersonate every ServiceAccount would undo a lower tier, so it is never added silently. */}}
{{- if and $namespaced (ne $rbac.tier "everything") (not $rbac.impersonate) }}
{{- fail "namespacedCleaners.enabled needs the right to impersonate the teams' ServiceAccounts: list them in rbac.impersonate, or use rbac.tier=everything" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "cleaner.metadata" (list . "operator") | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: [apps.projectsveltos.io]
    resources: [cleaners]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps.projectsveltos.io]
    resources: [cleaners/status]
    verbs: [patch]
  - apiGroups: [apps.projectsveltos.io]
    resources: [reports, namespacedreports, historychunks]
    verbs: [get, list, create, update, delete]
  # While they are turned off, the operator says so in their status.
  - apiGroups: [apps.projectsveltos.io]
    resources: [namespacedcleaners]
    verbs: [get, list, watch]
  - apiGroups: [apps.projectsveltos.io]
    resources: [namespacedcleaners/status]
    verbs: [patch]
  {{- if $namespaced }}
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get]
  {{- end }}
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  {{- include "cleaner.reading" . | nindent 2 }}
  {{- $verbs := concat (list "get" "list" "delete") (ternary (list "create" "update") list $rbac.transform) }}
  {{- include "cleaner.acting" (list . $verbs) | indent 2 }}
  {{- $pods := eq $rbac.tier "everything" }}
  {{- range $rbac.kinds }}
  {{- $pods = or $pods (and (has "" .apiGroups) (or (has "pods" .resources) (has "*" .resources))) }}
  {{- end }}
  {{- if $pods }}
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  {{- end }}
  {{- if and (eq $rbac.tier "everything") (not $rbac.impersonate) }}
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
{{ include "cleaner.binding" (list . "ClusterRole" $name) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "cleaner.metadata" (list . "operator") | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  # Those of notifications.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "cleaner.metadata" (list . "operator") | nindent 2 }}
{{ include "cleaner.binding" (list . "Role" $name) }}
{{- range $rbac.impersonate }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-impersonate
  namespace: {{ quote .namespace }}
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: {{ toJson .names }}
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-impersonate
  namespace: {{ quote .namespace }}
  labels: {{- $labels | nindent 4 }}
{{ include "cleaner.binding" (list $ "Role" (printf "%s-impersonate" $name) $name) }}
{{- end }}

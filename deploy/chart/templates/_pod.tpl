{{/* What the operator's Pod and the dashboard's have in common. */}}
{{- define "cleaner.pod" -}}
{{- $context := deepCopy .Values.podSecurityContext }}
{{- /* OpenShift gives each namespace its own IDs, and restricted-v2 refuses others. Those that the user chose stay. */}}
{{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
{{- range $key := list "runAsUser" "runAsGroup" "fsGroup" }}
{{- if eq (int (get $context $key)) 65532 }}
{{- $_ := unset $context $key }}
{{- end }}
{{- end }}
{{- end -}}
securityContext:
  {{- toYaml $context | nindent 2 }}
enableServiceLinks: false
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key := list "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "cleaner.container" -}}
{{- with .Values.image -}}
image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{- $name := include "cleaner.name" . }}
{{- $selector := include "cleaner.selector" (list . "operator") }}
{{- $oneNode := and .Values.backups.enabled (eq .Values.backups.accessMode "ReadWriteOnce") }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "cleaner.metadata" (list . "operator") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{ toJson (merge (fromYaml $selector) .Values.podLabels) }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      terminationGracePeriodSeconds: 30
      {{- include "cleaner.pod" . | nindent 6 }}
      {{- $affinity := deepCopy .Values.affinity }}
      {{- $term := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" (fromYaml $selector)) }}
      {{- if $oneNode }}
      {{- $_ := merge $affinity (dict "podAffinity" (dict "requiredDuringSchedulingIgnoredDuringExecution" (list $term))) }}
      {{- else }}
      topologySpreadConstraints:
        - {{ toJson (merge (dict "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway") $term) }}
      {{- end }}
      {{- with $affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      containers:
        - name: operator
          {{- include "cleaner.container" . | nindent 10 }}
          args:
            - operator
            - --namespace={{ .Release.Namespace }}
            - "--metrics-address={{ .Values.metrics.host }}:{{ .Values.metrics.port }}"
            {{- with .Values.cleanerSelector }}
            - {{ printf "--cleaner-selector=%s" . | quote }}
            {{- end }}
            {{- if .Values.requireReportNotification }}
            - --require-report-notification
            {{- end }}
            {{- with .Values.restrictions }}
            {{- if .requireServiceAccount }}
            - --require-service-account
            {{- end }}
            {{- range .allowHosts }}
            - {{ printf "--allow-host=%s" . | quote }}
            {{- end }}
            {{- range .allowBackupPlaces }}
            - {{ printf "--allow-backup-place=%s" . | quote }}
            {{- end }}
            {{- with .rollbackBudget }}
            - {{ printf "--rollback-budget=%s" . | quote }}
            {{- end }}
            {{- end }}
            {{- range $key, $value := .Values.history }}
            {{- with $value }}
            - {{ printf "--history-%s=%s" (kebabcase $key) . | quote }}
            {{- end }}
            {{- end }}
            {{- if (.Values.namespacedCleaners).enabled }}
            - --namespaced-cleaners
            {{- range $key, $value := .Values.namespacedCleaners.limits }}
            {{- with $value }}
            - {{ printf "--namespace-%s=%v" (kebabcase $key) (ternary . (int .) (kindIs "string" .)) | quote }}
            {{- end }}
            {{- end }}
            {{- end }}
            {{- with .Values.maxConcurrentRuns }}
            - --max-concurrent-runs={{ int . }}
            {{- end }}
            {{- with .Values.clusterName }}
            - {{ printf "--cluster-name=%s" . | quote }}
            {{- end }}
            {{- with .Values.dashboardUrl }}
            - {{ printf "--dashboard-url=%s" . | quote }}
            {{- end }}
            {{- if .Values.verbose }}
            - --verbose
            {{- end }}
          {{- range $key := list "env" "envFrom" "resources" }}
          {{- with get $.Values $key }}
          {{ $key }}: {{ toJson . }}
          {{- end }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.backups.enabled }}
            - {name: backups, mountPath: {{ quote .Values.backups.mountPath }}}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
        {{- if .Values.backups.enabled }}
        - name: backups
          persistentVolumeClaim:
            claimName: {{ .Values.backups.existingClaim | default (printf "%s-backups" $name) | quote }}
        {{- end }}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "cleaner.metadata" (list . "operator") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}

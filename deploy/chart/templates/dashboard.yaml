{{- if .Values.dashboard.enabled }}
{{- $name := printf "%s-dashboard" (include "cleaner.name" .) }}
{{- $metadata := include "cleaner.metadata" (list . "dashboard") }}
{{- $selector := include "cleaner.selector" (list . "dashboard") }}
{{- $service := printf "%s.%s.svc" $name .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- $metadata | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{ toJson (omit (fromYaml $metadata) "namespace") }}
rules:
  - apiGroups: [apps.projectsveltos.io]
    resources: [cleaners, reports, historychunks, namespacedcleaners, namespacedreports]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  {{- if .Values.dashboard.allowChanges }}
  - apiGroups: [apps.projectsveltos.io]
    resources: [cleaners, namespacedcleaners]
    verbs: [patch]
  # To record its restores.
  - apiGroups: [apps.projectsveltos.io]
    resources: [historychunks]
    verbs: [create, update, delete]
  # To keep, and to restore, whatever the operator could delete.
  {{- $verbs := concat (list "get" "patch") (ternary (list "create" "update") list .Values.rbac.transform) }}
  {{- include "cleaner.acting" (list . $verbs) | indent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ toJson (omit (fromYaml $metadata) "namespace") }}
{{ include "cleaner.binding" (list . "ClusterRole" $name) }}
---
apiVersion: v1
kind: Service
metadata: {{- $metadata | nindent 2 }}
spec:
  selector: {{- $selector | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- $metadata | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{ toJson (merge (fromYaml $selector) .Values.podLabels) }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "cleaner.pod" . | nindent 6 }}
      containers:
        - name: dashboard
          {{- include "cleaner.container" . | nindent 10 }}
          args:
            - dashboard
            - "--host={{ trimAll "[]" .Values.metrics.host }}"
            - --port=8080
            {{- range concat (list $name $service (printf "%s.cluster.local" $service)) .Values.dashboard.allowHosts }}
            - {{ printf "--allow-host=%s" . | quote }}
            {{- end }}
            {{- if (.Values.namespacedCleaners).enabled }}
            - --operator-namespace={{ .Release.Namespace }}
            {{- end }}
            {{- if .Values.dashboard.allowChanges }}
            - --allow-changes
            {{- end }}
          env:
            - name: CLEANER_DASHBOARD_TOKEN
              valueFrom:
                secretKeyRef:
                  name: {{ required "dashboard.tokenSecret must name a Secret with the key token" .Values.dashboard.tokenSecret | quote }}
                  key: token
          resources: {{ toJson .Values.dashboard.resources }}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
{{- end }}

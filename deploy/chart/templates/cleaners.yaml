{{- /*
The Cleaners in the values are ordinary resources of the release, except on a cluster that has no Cleaner CRD yet. Helm
refuses a manifest with a kind that the cluster does not know, so that install makes them in a hook, labelled so that
the next upgrade adopts them. Helm does not track what a hook made. Until that upgrade a ConfigMap lists them, and
further hooks remove them.
*/}}
{{- $listName := printf "%s-first-cleaners" (include "cleaner.name" .) }}
{{- $untracked := dig "data" dict (lookup "v1" "ConfigMap" .Release.Namespace $listName) }}
{{- $first := false }}
{{- /* Helm takes a null value for an absent one. So does --reuse-values from 0.1.0, but that release has no Cleaners. */}}
{{- if and (kindIs "invalid" .Values.cleaners) (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "cleaners.apps.projectsveltos.io") }}
{{- range (lookup "apps.projectsveltos.io/v1alpha1" "Cleaner" "" "").items }}
{{- $owner := dig "metadata" "annotations" dict . }}
{{- if and (eq (get $owner "meta.helm.sh/release-name") $.Release.Name) (eq (get $owner "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- fail (printf "cleaners: is blank, which would delete %s with its Report and rollback backups. List the Cleaners, or write [] to remove them" .metadata.name) }}
{{- end }}
{{- end }}
{{- end }}
{{- if .Values.cleaners }}
{{- $crd := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "cleaners.apps.projectsveltos.io" }}
{{- if and $crd (not (contains "\"activeRun\"" (toJson $crd))) }}
{{- fail "cleaners: the cluster has k8s-cleaner's CRD, which would drop fields that hold deletions back. Replace the CRDs by installing without cleaners, then upgrade with them" }}
{{- end }}
{{- /* With no cluster, as in `helm template` and Argo CD, every lookup is empty. */}}
{{- $first = and (not $crd) (ne .Values.crds.manage "never") (lookup "v1" "Namespace" "" "kube-system") }}
{{- end }}

{{- $sums := dict }}
{{- range .Values.cleaners }}
{{- if hasKey $sums .name }}
{{- fail (printf "cleaners: two are named %s; give each its own name" .name) }}
{{- end }}
{{- $_ := set $sums .name (toJson . | sha256sum) }}
{{- $annotations := deepCopy (.annotations | default dict) }}
{{- if $first }}
{{- $_ := set $annotations "helm.sh/hook" "post-install,post-upgrade,post-rollback" }}
{{- $_ := set $annotations "meta.helm.sh/release-name" $.Release.Name }}
{{- $_ := set $annotations "meta.helm.sh/release-namespace" $.Release.Namespace }}
{{- if ne (get $annotations "helm.sh/resource-policy") "keep" }}
{{ include "cleaner.removal" (list .name "pre-delete") }}
{{- end }}
{{- end }}
---
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: {{ quote .name }}
  labels: {{ toJson (merge (omit (include "cleaner.labels" (list $ "cleaner") | fromYaml) "app.kubernetes.io/version") (.labels | default dict)) }}
  {{- with $annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec: {{ toJson .spec }}
{{- end }}

{{- if $first }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $listName }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "cleaner.labels" (list . "cleaner") | nindent 4 }}
data: {{ toJson $sums }}
{{- /*
The server needs a moment to announce a new kind. Without --wait, Helm neither waits for that nor tries a hook again.
These hooks come first, and each is several requests, so a busier server gets more time.
*/}}
{{- range until 6 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "cleaner.name" $ }}-wait-{{ . }}
  namespace: {{ quote $.Release.Namespace }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
{{- end }}
{{- else }}
{{- range $name, $sum := $untracked }}
{{- $live := lookup "apps.projectsveltos.io/v1alpha1" "Cleaner" "" $name }}
{{- $annotations := dig "metadata" "annotations" dict $live }}
{{- if eq (get $annotations "meta.helm.sh/release-name") $.Release.Name }}
{{- if not (hasKey $sums $name) }}
{{- if ne (get $annotations "helm.sh/resource-policy") "keep" }}
{{ include "cleaner.removal" (list $name "pre-upgrade") }}
{{- end }}
{{- else if ne (get $sums $name) $sum }}
{{- /* Without server-side apply, Helm adopts an object as it is, and reports a change that it has not made. */}}
{{- $applied := false }}
{{- range dig "metadata" "managedFields" list $live }}
{{- $applied = or $applied (and (eq .operation "Apply") (hasPrefix "helm" .manager)) }}
{{- end }}
{{- if not $applied }}
{{- fail (printf "cleaners: %s was made by the first install, and Helm without server-side apply cannot adopt and change it in one step. Upgrade once with --reuse-values and no other values, then repeat this upgrade" $name) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

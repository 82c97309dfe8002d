{{- /* Templates, since Helm never upgrades what is in a chart's crds/ folder. */}}
{{- $live := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "cleaners.apps.projectsveltos.io" }}
{{- $owner := dig "metadata" "annotations" dict $live }}
{{- $owned := and (eq (get $owner "meta.helm.sh/release-name") .Release.Name) (eq (get $owner "meta.helm.sh/release-namespace") .Release.Namespace) }}
{{- /* k8s-cleaner's CRD has the same name, but no such field. */}}
{{- $usable := contains "\"activeRun\"" (toJson $live) }}
{{- if or (eq .Values.crds.manage "always") (and (eq .Values.crds.manage "auto") (or $owned (not $usable))) }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- /* Once this CRD exists, whoever may not list its objects is told that an answer can be incomplete. */}}
{{- if or (ne $crd.spec.names.kind "NamespacedCleaner") ($.Values.namespacedCleaners).enabled (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $crd.metadata.name) }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false") }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}

{{- range $value, $suffix := dict "requireServiceAccountRef" "service-account" "requireGracePeriod" "grace-period" }}
{{- if get $.Values.admission $value }}
{{- if semverCompare "<1.30.0-0" $.Capabilities.KubeVersion.Version }}
{{- fail (printf "admission.%s needs Kubernetes 1.30 or later, for ValidatingAdmissionPolicy, and this cluster is %s. Upgrade the cluster, or set it to false" $value $.Capabilities.KubeVersion.Version) }}
{{- end }}
{{- $name := printf "%s-%s" (include "cleaner.name" $) $suffix }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "cleaner.labels" (list $ "admission") | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apps.projectsveltos.io]
        apiVersions: ["*"]
        resources: [cleaners{{ if eq $value "requireGracePeriod" }}, namespacedcleaners{{ end }}]
        operations: [CREATE, UPDATE]
  matchConditions:
    # Any action but these two means Delete, a missing one too.
    - name: deletes
      expression: >-
        !(dyn(object.spec).?action.orValue('') == 'Scan'
        {{- if not $.Values.admission.includeTransform }}
        || dyn(object.spec).?action.orValue('') == 'Transform' && dyn(object.spec).?forceReplace.orValue(false) != true
        {{- end }})
    # A Cleaner from before the policy can still be labelled, suspended and deleted.
    - name: changes-what-runs
      expression: >-
        oldObject == null
        || dyn(object.spec) != dyn(oldObject.spec) && dyn(object.spec).?suspend.orValue(false) != true
  {{- if eq $value "requireServiceAccountRef" }}
  validations:
    - expression: type(dyn(object.spec).?serviceAccountRef.orValue(null)) == map
      message: a Cleaner that deletes must set spec.serviceAccountRef, to act with that ServiceAccount's rights
  {{- else }}
  variables:
    - name: set
      expression: dyn(object.spec).?resourceDeleteConditions.orValue({})
    # A policy has no clock, but the server has just stamped this write.
    - name: writes
      expression: >-
        [timestamp(dyn(object.metadata).creationTimestamp)]
        + dyn(object.metadata).?managedFields.orValue([]).filter(f, has(f.time)).map(f, timestamp(f.time))
  validations:
    - expression: >-
        dyn(object.spec).?occurrenceThreshold.orValue(0) >= 2
        || variables.set.?occurrences.orValue(0) >= 1
        || ['duration', 'objectAge'].exists(key, key in variables.set
          && variables.set[key].matches('[1-9][0-9.]*([shdw]|m($|[^s]))'))
        || ['timestamp', 'reviewedAt'].exists(key, key in variables.set
          && [string(variables.set[key]).trim().upperAscii().replace(' ', 'T')].all(text,
            (key == 'timestamp')
            == variables.writes.all(write, timestamp(size(text) == 10 ? text + 'T00:00:00Z' : text) > write)))
      message: >-
        a Cleaner that deletes must have a grace period: in spec.resourceDeleteConditions, set occurrences to 1 or more,
        a duration or objectAge above zero, a timestamp in the future or a reviewedAt in the past
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "cleaner.labels" (list $ "admission") | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
{{- end }}

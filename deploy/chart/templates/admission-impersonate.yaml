{{- /* The operator cannot tell who wrote a Cleaner. Only admission can. */}}
{{- if .Values.admission.requireRightToImpersonate }}
{{- if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- fail (printf "admission.requireRightToImpersonate needs Kubernetes 1.30 or later, for ValidatingAdmissionPolicy, and this cluster is %s. Upgrade the cluster, or set it to false" .Capabilities.KubeVersion.Version) }}
{{- end }}
{{- $name := printf "%s-right-to-impersonate" (include "cleaner.name" .) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "cleaner.labels" (list . "admission") | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apps.projectsveltos.io]
        apiVersions: ["*"]
        resources: [cleaners, namespacedcleaners]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: changes-what-runs
      expression: object == null || oldObject == null || dyn(object.spec) != dyn(oldObject.spec)
    # A NamespacedCleaner must never hold up the deletion of its Namespace.
    - name: not-a-removal-in-a-namespace
      expression: object != null || request.resource.resource == 'cleaners'
    # The garbage collector removes Cleaners that have an owner, and the dashboard approves for its token's holders.
    - name: by-a-user
      expression: >-
        !(request.userInfo.username in [
          'system:kube-controller-manager', 'system:serviceaccount:kube-system:generic-garbage-collector'
          {{- if and .Values.dashboard.enabled .Values.dashboard.allowChanges }},
          'system:serviceaccount:{{ .Release.Namespace }}:{{ include "cleaner.name" . }}-dashboard'
          {{- end }}])
  validations:
    {{- range $object, $message := dict "object" "spec.serviceAccountRef must name a ServiceAccount that you may impersonate" "oldObject" "this Cleaner names a ServiceAccount that you may not impersonate, so you cannot change or delete it" }}
    - expression: >-
        {{ $object }} == null || [dyn({{ $object }}.spec).?serviceAccountRef.orValue(null)].all(account,
          type(account) != map || authorizer.group('').resource('serviceaccounts')
            .namespace(string(account.namespace)).name(string(account.name)).check('impersonate').allowed())
      reason: Forbidden
      message: {{ $message }}
    {{- end }}
    - expression: >-
        request.resource.resource == 'cleaners' || authorizer.group('').resource('serviceaccounts')
          .namespace(request.namespace).name(string(dyn(object.spec).serviceAccountName)).check('impersonate').allowed()
      reason: Forbidden
      message: spec.serviceAccountName must name a ServiceAccount that you may impersonate
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "cleaner.labels" (list . "admission") | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}

{{- if .Values.operator.install }}
{{- $name := include "webhook.name" . }}
{{- $configuration := include "webhook.configuration" . }}
{{- $secret := dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" (list $name) "verbs" (list "get" "update") }}
{{- $bundle := dict "apiGroups" (list "admissionregistration.k8s.io") "resources" (list "mutatingwebhookconfigurations") "resourceNames" (list $configuration) "verbs" (list "get" "patch") }}
{{ include "operator.role" (dict "root" . "name" $name "namespace" .Release.Namespace "rules" (list $secret)) }}
{{ include "operator.role" (dict "root" . "name" (printf "%s:webhook" (include "operator.clusterName" .)) "rules" (list $bundle)) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "operator.labels" . | nindent 4 }}
spec:
  selector: {{- include "operator.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $configuration }}
  labels: {{- include "operator.labels" . | nindent 4 }}
webhooks:
  - name: members.yunikorn.quintet.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    # A pod's scheduler cannot be changed later, so a member must not get past an outage.
    failurePolicy: Fail
    # A later webhook may add a sidecar.
    reinvocationPolicy: IfNeeded
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    # The operator fills in caBundle.
    clientConfig:
      service: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}, path: /mutate-pod}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    objectSelector:
      matchExpressions:
        - {key: quintet.dev/application, operator: Exists}
    {{- with .Values.watchNamespaces }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- end }}
{{- end }}

{{- define "webhook.name" -}}
{{ include "operator.fullname" . }}-webhook
{{- end -}}

{{/* The configuration is cluster-scoped, so its name carries the namespace. */}}
{{- define "webhook.configuration" -}}
{{ include "operator.fullname" . }}.{{ .Release.Namespace }}
{{- end -}}

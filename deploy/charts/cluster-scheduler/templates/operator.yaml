{{- $configMap := .Values.existingConfigMap | default (include "operator.fullname" .) }}
{{ include "operator.all" (dict "root" . "args" (list (printf "--configmap-name=%s" $configMap))) }}
{{- if and .Values.operator.install (not .Values.existingConfigMap) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "operator.metadata" . | nindent 2 }}
data:
  config.yaml: | {{- toYaml .Values.config | nindent 4 }}
  {{- with .Values.configText }}
  file.yaml: {{ toJson . }}
  {{- end }}
{{- end }}

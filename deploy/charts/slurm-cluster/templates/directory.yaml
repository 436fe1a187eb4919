{{- with .Values.directory }}
{{- if and .existingSecret .sssdConf }}{{ fail "set only one of directory.sssdConf and directory.existingSecret" }}{{ end }}
{{- $needed := or .sssdConf $.Values.login.enabled }}
{{- range $.Values.nodeSets }}
{{- $needed = or $needed (dig "ssh" "enabled" false .) }}
{{- end }}
{{- if and $needed (not .existingSecret) }}
apiVersion: v1
kind: Secret
metadata: {{- include "slurm.metadata" (dict "root" $ "suffix" "sssd-conf") | nindent 2 }}
data:
  {{ .key | quote }}: {{ .sssdConf | default "# No directory: only the image's own users exist.\n" | b64enc }}
{{- end }}
{{- end }}

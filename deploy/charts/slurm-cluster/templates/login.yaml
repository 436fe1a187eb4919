{{- if .Values.login.enabled }}
{{- $spec := omit (deepCopy .Values.login) "enabled" }}
{{- $args := dict "root" . "spec" $spec "daemon" "login" "holder" $spec }}
{{- include "slurm.addControllerRef" $args }}
{{- include "slurm.addImage" $args }}
{{- include "slurm.addHome" $args }}
{{- include "slurm.addDirectory" $args }}
{{- include "slurm.resource" (dict "root" . "kind" "LoginSet" "suffix" "login" "spec" $spec) }}
{{- end }}

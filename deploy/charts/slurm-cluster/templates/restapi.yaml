{{- if .Values.restApi.enabled }}
{{- $spec := omit (deepCopy .Values.restApi) "enabled" }}
{{- $args := dict "root" . "spec" $spec "daemon" "slurmrestd" }}
{{- include "slurm.addControllerRef" $args }}
{{- include "slurm.addImage" $args }}
{{- include "slurm.resource" (dict "root" . "kind" "RestApi" "spec" $spec) }}
{{- end }}

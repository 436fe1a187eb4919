{{- if .Values.accounting.enabled }}
{{- $spec := omit (deepCopy .Values.accounting) "enabled" }}
{{- if not $spec.external }}
{{- if not $spec.storageConfig }}{{ fail "accounting needs storageConfig, or external with externalConfig" }}{{ end }}
{{- $args := dict "root" . "spec" $spec "daemon" "slurmdbd" }}
{{- include "slurm.addKeys" $args }}
{{- include "slurm.addImage" $args }}
{{- include "slurm.addSidecarDirectory" $args }}
{{- end }}
{{- include "slurm.resource" (dict "root" . "kind" "Accounting" "spec" $spec) }}
{{- end }}

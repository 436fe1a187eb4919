{{- range $name, $token := .Values.tokens }}
{{- $spec := set (deepCopy $token) "jwtKeyRef" (include "slurm.keyRef" (dict "root" $ "which" "jwt") | fromYaml) }}
{{- include "slurm.resource" (dict "root" $ "kind" "Token" "suffix" $name "spec" $spec) }}
{{- end }}

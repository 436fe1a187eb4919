{{- range $which, $key := .Values.keys }}
{{- if not $key.existingSecret }}
{{- if $.Values.controller.external }}
{{- fail (printf "controller.external needs that cluster's own keys: set keys.%s.existingSecret" $which) }}
{{- end }}
{{- $suffix := printf "auth-%s" $which }}
{{- $present := lookup "v1" "Secret" $.Release.Namespace (printf "%s-%s" (include "slurm.name" $) $suffix) }}
{{- if dig "metadata" "deletionTimestamp" "" $present }}
{{- fail "the previous cluster of this name is still draining: install again once its Controller is gone" }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "slurm.metadata" (dict "root" $ "suffix" $suffix) | nindent 2 }}
    quintet.dev/hold-while-in-use: "true"
# A rendering that cannot see the present key then fails, rather than replacing it.
immutable: true
data: {{- $present.data | default (dict $key.key (randBytes 96 | b64enc)) | toYaml | nindent 2 }}
{{- end }}
{{- end }}

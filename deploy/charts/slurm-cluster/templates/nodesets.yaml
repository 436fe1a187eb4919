{{- range $name, $set := .Values.nodeSets }}
{{- if dig "enabled" true $set }}
{{- $spec := omit (deepCopy $set) "enabled" "gpus" }}
{{- $args := dict "root" $ "spec" $spec "daemon" "slurmd" "holder" $spec.ssh }}
{{- if $spec.autoscaling }}
{{- $_ := unset $spec "replicas" }}
{{- end }}
{{- $_ := merge $spec (dict "template" (dict "spec" (dict "hostname" (printf "%s-" $name)))) }}
{{- with $set.gpus }}
{{- $_ := merge $spec (dict "slurmd" (dict "resources" (dict "limits" (dict "nvidia.com/gpu" .)))) }}
{{- include "slurm.addToPod" (dict "spec" $spec "field" "tolerations" "item" (dict "key" "nvidia.com/gpu" "operator" "Exists" "effect" "NoSchedule")) }}
{{- end }}
{{- include "slurm.addControllerRef" $args }}
{{- include "slurm.addImage" $args }}
{{- include "slurm.addHome" $args }}
{{- if dig "ssh" "enabled" false $spec }}
{{- include "slurm.addDirectory" $args }}
{{- end }}
{{- include "slurm.resource" (dict "root" $ "kind" "NodeSet" "suffix" (printf "worker-%s" $name) "spec" $spec) }}
{{- end }}
{{- end }}

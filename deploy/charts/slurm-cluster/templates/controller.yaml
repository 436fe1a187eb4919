{{- $name := include "slurm.name" . }}
{{- $spec := deepCopy .Values.controller }}
{{- $args := dict "root" . "spec" $spec "daemon" "slurmctld" }}
{{- include "slurm.addKeys" $args }}
{{- include "slurm.addImage" $args }}
{{- if .Values.accounting.enabled }}
{{- $_ := set $spec "accountingRef" (dict "name" $name) }}
{{- end }}

{{- $files := deepCopy .Values.configFiles }}
{{- if not (or $spec.external (hasKey $files "cgroup.conf")) }}
{{- $confined := "CgroupPlugin=cgroup/v2\nIgnoreSystemd=yes\nConstrainCores=yes\nConstrainRAMSpace=yes\nConstrainDevices=yes\n" }}
{{- $_ := set $files "cgroup.conf" (ternary $confined "CgroupPlugin=disabled\n" .Values.cgroups) }}
{{- end }}
{{- $sources := dict "files" (dict "field" "configFileRefs" "data" $files) }}
{{- range $kind, $scripts := .Values.scripts }}
{{- $_ := set $sources (kebabcase $kind) (dict "field" (printf "%sScriptRefs" $kind) "data" $scripts) }}
{{- end }}
{{- range $suffix, $source := $sources }}
{{- if $source.data }}
{{- if $spec.external }}{{ fail "an external slurmctld has its own files: remove configFiles and scripts" }}{{ end }}
{{- $_ := set $spec $source.field (append (get $spec $source.field | default list) (dict "name" (printf "%s-%s" $name $suffix))) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "slurm.metadata" (dict "root" $ "suffix" $suffix) | nindent 2 }}
data: {{- toYaml $source.data | nindent 2 }}
{{- end }}
{{- end }}

{{- if not $spec.external }}
{{- include "slurm.addSidecarDirectory" $args }}
{{- $lines := list }}
{{- range $partition, $settings := .Values.partitions }}
{{- if dig "enabled" true $settings }}
{{- $members := list }}
{{- range $member := $settings.nodeSets }}
{{- $set := get $.Values.nodeSets $member }}
{{- if not (and (kindIs "map" $set) (dig "enabled" true ($set | default dict))) }}
{{- fail (printf "partitions.%s.nodeSets names %q, which is not an enabled entry of nodeSets" $partition $member) }}
{{- end }}
{{- /* A node set of the partition's own, so that slurm.conf is valid before the NodeSet exists. */}}
{{- $members = append $members (printf "%s_%s" $partition $member) }}
{{- $lines = append $lines (printf "NodeSet=%s Feature=%s" (last $members) (include "slurm.feature" (dict "name" $member "set" $set))) }}
{{- end }}
{{- $lines = append $lines (printf "PartitionName=%s Nodes=%s %s" $partition (join "," $members | default "ALL") ($settings.config | default "") | trim) }}
{{- end }}
{{- end }}
{{- /* The user's text comes first, so that its PartitionName=DEFAULT line applies to these partitions. */}}
{{- with prepend $lines (trim ($spec.extraConf | default "")) | compact }}
{{- $_ := set $spec "extraConf" (printf "%s\n" (join "\n" .)) }}
{{- end }}
{{- end }}
{{- include "slurm.resource" (dict "root" . "kind" "Controller" "spec" $spec) }}

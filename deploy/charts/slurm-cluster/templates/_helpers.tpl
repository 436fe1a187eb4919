{{- define "slurm.name" -}}
{{ .Values.fullnameOverride | default .Release.Name }}
{{- end -}}

{{/* The operator copies an object's labels to its pods, so a version label would restart Slurm with each chart upgrade. */}}
{{- define "slurm.metadata" -}}
name: {{ list (include "slurm.name" .root) .suffix | compact | join "-" | quote }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  app.kubernetes.io/part-of: slurm
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end -}}

{{- define "slurm.resource" }}
---
apiVersion: slinky.slurm.net/v1beta1
kind: {{ .kind }}
metadata: {{- include "slurm.metadata" . | nindent 2 }}
spec: {{- toYaml .spec | nindent 2 }}
{{- end -}}

{{- define "slurm.keyRef" -}}
{{- $key := get .root.Values.keys .which -}}
name: {{ $key.existingSecret | default (printf "%s-auth-%s" (include "slurm.name" .root) .which) | quote }}
key: {{ $key.key | quote }}
{{- end -}}

{{- define "slurm.sssdRef" -}}
name: {{ .Values.directory.existingSecret | default (printf "%s-sssd-conf" (include "slurm.name" .)) | quote }}
key: {{ .Values.directory.key | quote }}
{{- end -}}

{{/* A NodeSet's name in Slurm. */}}
{{- define "slurm.feature" -}}
{{ dig "template" "spec" "hostname" "" .set | default .name | trimAll "-" }}
{{- end -}}

{{/* The helpers below print nothing: each changes .spec. */}}

{{- define "slurm.addKeys" -}}
{{- range $which := list "slurm" "jwt" }}
{{- $_ := set $.spec (printf "%sKeyRef" $which) (include "slurm.keyRef" (dict "root" $.root "which" $which) | fromYaml) }}
{{- end }}
{{- end -}}

{{- define "slurm.addControllerRef" -}}
{{- if not .spec.controllerRef }}
{{- $_ := set .spec "controllerRef" (dict "name" (include "slurm.name" .root) "namespace" .root.Release.Namespace) }}
{{- end }}
{{- end -}}

{{- define "slurm.addImage" -}}
{{- with .root.Values.image.registry }}
{{- $image := printf "%s/%s:%s" (trimSuffix "/" .) $.daemon ($.root.Values.image.tag | default $.root.Chart.AppVersion) }}
{{- $_ := merge $.spec (dict $.daemon (dict "image" $image)) }}
{{- else }}
{{- if .root.Values.image.tag }}{{ fail "image.tag needs image.registry" }}{{ end }}
{{- end }}
{{- with .root.Values.imagePullSecrets }}
{{- $_ := merge $.spec (dict "template" (dict "spec" (dict "imagePullSecrets" .))) }}
{{- end }}
{{- end -}}

{{/* Appends .item to the list .field of .spec's pod. */}}
{{- define "slurm.addToPod" -}}
{{- $_ := merge .spec (dict "template" (dict "spec" (dict))) }}
{{- $pod := .spec.template.spec }}
{{- $_ = set $pod .field (append (get $pod .field | default list) .item) }}
{{- end -}}

{{/* Mounts .volume at .path in the container .daemon, or else in the SSSD sidecar. */}}
{{- define "slurm.addVolume" -}}
{{- include "slurm.addToPod" (dict "spec" .spec "field" "volumes" "item" .volume) }}
{{- $mount := dict "name" .volume.name "mountPath" .path }}
{{- if .daemon }}
{{- $container := get .spec .daemon | default dict }}
{{- $_ := set $container "volumeMounts" (append ($container.volumeMounts | default list) $mount) }}
{{- $_ = set .spec .daemon $container }}
{{- else }}
{{- include "slurm.addToPod" (dict "spec" .spec "field" "initContainers" "item" (dict "name" "sssd" "volumeMounts" (list $mount))) }}
{{- end }}
{{- end -}}

{{- define "slurm.addHome" -}}
{{- with .root.Values.home }}
{{- if .enabled }}
{{- $claim := dict "claimName" (.existingClaim | default (printf "%s-home" (include "slurm.name" $.root))) }}
{{- include "slurm.addVolume" (dict "spec" $.spec "daemon" $.daemon "path" .mountPath "volume" (dict "name" "home" "persistentVolumeClaim" $claim)) }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Gives .holder, a part of .spec, the chart's sssd.conf unless it names its own. */}}
{{- define "slurm.addDirectory" -}}
{{- $_ := merge .holder (dict "sssdConfRef" (include "slurm.sssdRef" .root | fromYaml)) }}
{{- with .root.Values.directory.caConfigMap }}
{{- include "slurm.addVolume" (dict "spec" $.spec "daemon" $.daemon "path" "/etc/sssd-ca" "volume" (dict "name" "sssd-ca" "configMap" (dict "name" .))) }}
{{- end }}
{{- end -}}

{{- define "slurm.addSidecarDirectory" -}}
{{- with .root.Values.directory }}
{{- if and .inDaemons (or .sssdConf .existingSecret) }}
{{- include "slurm.addDirectory" (dict "root" $.root "spec" $.spec "holder" $.spec) }}
{{- end }}
{{- end }}
{{- end -}}

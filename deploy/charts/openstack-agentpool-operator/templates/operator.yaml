{{- $args := list
  "--iso-dir=/scratch"
  (printf "--iso-max-gib=%d" (int .Values.iso.maxGiB))
  (printf "--iso-stall-timeout=%s" .Values.iso.stallTimeout)
  (printf "--create-settle-time=%s" .Values.createSettleTime)
  (printf "--check-interval=%s" .Values.checkInterval) }}
{{- $volumes := list (dict "name" "scratch" "emptyDir" (dict "sizeLimit" .Values.iso.scratchSize)) }}
{{- $mounts := list (dict "name" "scratch" "mountPath" "/scratch") }}
{{ include "operator.all" (dict "root" . "args" $args "volumes" $volumes "volumeMounts" $mounts) }}

{{- $args := list
  (printf "--yunikorn-url=%s" .Values.yunikorn.url)
  (printf "--yunikorn-partition=%s" .Values.yunikorn.partition)
  (printf "--webhook-configuration=%s" (include "webhook.configuration" .))
  (printf "--webhook-secret=%s" (include "webhook.name" .)) }}
{{ include "operator.all" (dict "root" . "args" $args "ports" (list (dict "name" "webhook" "containerPort" 9443))) }}

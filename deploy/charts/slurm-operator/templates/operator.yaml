{{- $args := list
  (printf "--default-image=%s" .Values.defaultSlurmImage)
  (printf "--cluster-domain=%s" .Values.clusterDomain)
  (printf "--allow-taint-kube-nodes=%t" .Values.allowTaintKubeNodes)
  (printf "--allow-external-ips=%t" .Values.allowExternalIPs) }}
{{ include "operator.all" (dict "root" . "args" $args) }}
{{- if and .Values.operator.install .Values.allowTaintKubeNodes }}
{{- $rules := list (dict "apiGroups" (list "") "resources" (list "nodes") "verbs" (list "patch")) }}
{{ include "operator.role" (dict "root" . "name" (printf "%s:taints" (include "operator.clusterName" .)) "rules" $rules) }}
{{- end }}

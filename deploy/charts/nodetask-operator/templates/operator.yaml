{{- if .Values.watchNamespaces }}
{{- fail "NodeTasks have no namespace, so watchNamespaces does not apply; see credentialNamespace" }}
{{- end }}
{{- $namespace := .Values.credentialNamespace | default .Release.Namespace }}
{{- $args := list
  (printf "--credential-namespace=%s" $namespace)
  (printf "--worker-image=%s" (include "operator.image" .))
  (printf "--bundle-image=%s" .Values.bundleImage)
  (printf "--worker-pull-secrets=%s" (join "," .Values.worker.imagePullSecrets)) }}
{{ include "operator.all" (dict "root" . "args" $args) }}
{{- if .Values.operator.install }}
{{- range $place, $rules := .Files.Get "files/rbac-namespaces.yaml" | fromYaml }}
{{- $name := printf "%s:%s" (include "operator.clusterName" $) $place }}
{{ include "operator.role" (dict "root" $ "name" $name "namespace" (eq $place "credentials" | ternary $namespace $place) "rules" $rules) }}
{{- end }}
{{- end }}

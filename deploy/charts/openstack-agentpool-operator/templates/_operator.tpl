{{/* Generated from deploy/operator-chart by `make generate`. DO NOT EDIT. */}}
{{- define "operator.fullname" -}}
{{- if .Values.fullnameOverride -}}
{{- .Values.fullnameOverride -}}
{{- else if contains .Chart.Name .Release.Name -}}
{{- .Release.Name -}}
{{- else -}}
{{- printf "%s-%s" .Release.Name .Chart.Name | trunc 53 | trimSuffix "-" -}}
{{- end -}}
{{- end -}}

{{/* Cluster-scoped names carry the namespace, so that two releases can run side by side. */}}
{{- define "operator.clusterName" -}}
{{ include "operator.fullname" . }}:{{ .Release.Namespace }}
{{- end -}}

{{- define "operator.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "operator.labels" -}}
{{ include "operator.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/part-of: quintet
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "operator.metadata" -}}
name: {{ include "operator.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "operator.labels" . | nindent 2 }}
{{- end -}}

{{- define "operator.image" -}}
{{- with .Values.image -}}
{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}
{{- end -}}
{{- end -}}

{{- define "operator.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "operator.fullname" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end -}}

{{/* Everything an operator's chart has. README.md in deploy/operator-chart lists the arguments. */}}
{{- define "operator.all" -}}
{{ include "operator.crds" .root }}
{{- if .root.Values.operator.install }}
{{ include "operator.rbac" .root }}
{{ include "operator.deployment" . }}
{{ include "operator.monitoring" .root }}
{{ include "operator.policies" . }}
{{- end }}
{{- end -}}

{{/* CRDs are templates so that they upgrade with the chart. They are kept on uninstall, because deleting one deletes its objects. */}}
{{- define "operator.crds" -}}
{{- if .Values.crds.install }}
{{- range $path, $text := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := toString $text | fromYaml }}
{{- $kept := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- $_ := set $crd.metadata "annotations" (merge $kept ($crd.metadata.annotations | default dict)) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end -}}

{{/* A role and its binding; cluster-wide when namespace is empty. */}}
{{- define "operator.role" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- range $suffix := list "" "Binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}{{ $suffix }}
metadata:
  name: {{ $.name }}
  {{- with $.namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "operator.labels" $.root | nindent 4 }}
{{- if $suffix }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.name | quote }}}
{{ include "operator.subjects" $.root }}
{{- else }}
rules: {{- toYaml $.rules | nindent 2 }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "operator.rbac" -}}
{{- $common := .Files.Get "files/rbac-common.yaml" | fromYaml }}
{{- $rules := .Files.Get "files/rbac.yaml" | fromYaml }}
{{- $watched := concat $common.watched ($rules.watched | default list) }}
{{- $cluster := concat $common.cluster ($rules.cluster | default list) }}
{{- $name := include "operator.clusterName" . }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "operator.metadata" . | nindent 2 }}
  annotations: {{- toYaml .Values.serviceAccountAnnotations | nindent 4 }}
{{- range uniq .Values.watchNamespaces }}
{{ include "operator.role" (dict "root" $ "name" $name "namespace" . "rules" $watched) }}
{{- else }}
{{- $cluster = concat $cluster $watched }}
{{- end }}
{{ include "operator.role" (dict "root" . "name" $name "rules" $cluster) }}
{{ include "operator.role" (dict "root" . "name" (include "operator.fullname" .) "namespace" .Release.Namespace "rules" (concat $common.own ($rules.own | default list))) }}
{{- $verbs := dict "view" (list "get" "list" "watch") "edit" (list "get" "list" "watch" "create" "update" "patch" "delete" "deletecollection") }}
{{- range $role := list "view" "edit" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}:{{ $role }}
  labels: {{- include "operator.labels" $ | nindent 4 }}
    {{- if $.Values.aggregateRoles }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
    {{- end }}
rules:
  {{- range $path, $text := $.Files.Glob "files/crds/*.yaml" }}
  {{- $crd := (toString $text | fromYaml).spec }}
  - apiGroups: [{{ $crd.group }}]
    resources:
      - {{ $crd.names.plural }}
      {{- if dig "subresources" "scale" false (first $crd.versions) }}
      - {{ $crd.names.plural }}/scale
      {{- end }}
    verbs: {{ get $verbs (ternary "view" $role (has $crd.names.plural ($rules.viewOnly | default list))) | toJson }}
  {{- end }}
{{- end }}
{{- end -}}

{{- define "operator.deployment" -}}
{{- $root := .root }}
{{- $values := .root.Values }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "operator.metadata" $root | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{- include "operator.selector" $root | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "operator.labels" $root | fromYaml) $values.podLabels | toYaml | nindent 8 }}
      annotations: {{- toYaml $values.podAnnotations | nindent 8 }}
    spec:
      serviceAccountName: {{ include "operator.fullname" $root }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: {{ include "operator.image" $root | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args:
            - --leader-elect
            - --zap-log-level={{ $values.logLevel }}
            - --max-concurrent-reconciles={{ $values.maxConcurrentReconciles }}
            - --metrics-bind-address={{ ternary ":8443" "0" $values.metrics.enabled }}
            {{- with $values.watchNamespaces }}
            - --watch-namespaces={{ join "," . }}
            {{- end }}
            {{- range concat (.args | default list) $values.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            {{- range $name, $value := dict "HTTP_PROXY" $values.proxy.http "HTTPS_PROXY" $values.proxy.https }}
            {{- with $value }}
            - {name: {{ $name }}, value: {{ . | quote }}}
            {{- end }}
            {{- end }}
            {{- if or $values.proxy.http $values.proxy.https }}
            - {name: NO_PROXY, value: {{ list "$(KUBERNETES_SERVICE_HOST)" ".svc" ".cluster.local" $values.proxy.noProxy | compact | join "," | quote }}}
            {{- end }}
            {{- if $values.extraCAConfigMap }}
            - {name: SSL_CERT_DIR, value: "/etc/ssl/certs:/etc/quintet/ca"}
            {{- end }}
            {{- with concat (.env | default list) $values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8443}
            - {name: probes, containerPort: 8081}
            {{- with .ports }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml $values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- $mounts := .volumeMounts | default list }}
          {{- $volumes := .volumes | default list }}
          {{- with $values.extraCAConfigMap }}
          {{- $mounts = append $mounts (dict "name" "extra-ca" "mountPath" "/etc/quintet/ca" "readOnly" true) }}
          {{- $volumes = append $volumes (dict "name" "extra-ca" "configMap" (dict "name" .)) }}
          {{- end }}
          volumeMounts: {{- toYaml $mounts | nindent 12 }}
      volumes: {{- toYaml $volumes | nindent 8 }}
{{- end -}}

{{- define "operator.monitoring" -}}
{{- if .Values.metrics.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "operator.fullname" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "operator.labels" . | nindent 4 }}
spec:
  selector: {{- include "operator.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8443, targetPort: metrics}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "operator.clusterName" . }}:metrics-reader
  labels: {{- include "operator.labels" . | nindent 4 }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
{{- if .Values.metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "operator.monitorMetadata" (dict "root" . "labels" .Values.metrics.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "operator.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      scheme: https
      interval: {{ .Values.metrics.serviceMonitor.interval }}
      # The series' namespace label names the object's namespace, not the operator's.
      honorLabels: true
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      # The certificate is self-signed at start-up.
      tlsConfig: {insecureSkipVerify: true}
{{- end }}
{{- if .Values.metrics.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "operator.monitorMetadata" (dict "root" . "labels" .Values.metrics.alerts.labels) | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "operator.monitorMetadata" -}}
name: {{ include "operator.fullname" .root }}
namespace: {{ .root.Release.Namespace | quote }}
labels: {{- merge (include "operator.labels" .root | fromYaml) .labels | toYaml | nindent 2 }}
{{- end -}}

{{- define "operator.policies" -}}
{{- if .root.Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "operator.metadata" .root | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "operator.selector" .root | nindent 6 }}
{{- end }}
{{- if .root.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "operator.metadata" .root | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "operator.selector" .root | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: metrics}]
      from: {{- toYaml .root.Values.networkPolicy.metricsFrom | nindent 8 }}
    {{- range .ports }}
    - ports: [{port: {{ .name }}}]
    {{- end }}
{{- end }}
{{- end -}}

# The scheduler's configuration, as docs/scheduler.md describes it. A change takes effect without a restart.
config:
  scheduler:
    purposeMappings: {}
# A configuration file's text, as --set-file gives it. It is merged over `config`.
configText: ""
# A ConfigMap in the release's namespace to read in place of these two. All its values are merged, in the order of their keys.
existingConfigMap: ""

# The values below are the same in every operator's chart; docs/install.md explains them.
fullnameOverride: ""
crds:
  install: true
operator:
  install: true
image:
  repository: registry.quintet.dev/cluster-scheduler
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
replicas: 1
watchNamespaces: []
maxConcurrentReconciles: 32
logLevel: info
extraArgs: []
extraEnv: []
resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 1Gi}
podLabels: {}
podAnnotations: {}
serviceAccountAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
aggregateRoles: true
proxy:
  http: ""
  https: ""
  noProxy: ""
extraCAConfigMap: ""
metrics:
  enabled: true
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
podDisruptionBudget:
  enabled: false
networkPolicy:
  enabled: false
  metricsFrom: []

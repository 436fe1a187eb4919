iso:
  # The largest discovery ISO to accept.
  maxGiB: 8
  # Room for ISOs on their way to Glance, one for each InfraEnv that is being uploaded.
  scratchSize: 16Gi
  # How long a download or an upload may make no progress.
  stallTimeout: 5m
# How long to look for the result of a create whose reply was lost, before repeating it.
createSettleTime: 2m
# How often servers are checked at rest, and how soon a failed step is tried again.
checkInterval: 1m

# The values below are the same in every operator's chart; docs/install.md explains them.
fullnameOverride: ""
crds:
  install: true
operator:
  install: true
image:
  repository: registry.quintet.dev/openstack-agentpool-operator
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
replicas: 1
watchNamespaces: []
maxConcurrentReconciles: 8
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

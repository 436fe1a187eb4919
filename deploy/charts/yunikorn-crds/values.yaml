yunikorn:
  # YuniKorn's REST API. Only status depends on it.
  url: http://yunikorn-service.yunikorn.svc:9080
  partition: default
webhook:
  # How long the API server waits for the webhook before it refuses a member.
  timeoutSeconds: 10

# The values below are the same in every operator's chart; docs/install.md explains them.
fullnameOverride: ""
crds:
  install: true
operator:
  install: true
image:
  repository: registry.quintet.dev/yunikorn-crds
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
# Every replica serves the webhook, and no member can be created while none does.
replicas: 2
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

# Where SSH credentials are read, and where each task's Job runs. Empty is the release's namespace.
# Any other must exist. People who move from SuperEdge give edge-system.
credentialNamespace: ""
# The image that `make bundle` builds. Without one, machines must have a runtime, the kubelet and kubeadm.
bundleImage: ""
worker:
  # Names of Secrets in the credential namespace, for pulling the operator's and the bundle's image.
  imagePullSecrets: []

# The values below are the same in every operator's chart; docs/install.md explains them.
fullnameOverride: ""
crds:
  install: true
operator:
  install: true
image:
  repository: registry.quintet.dev/nodetask-operator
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

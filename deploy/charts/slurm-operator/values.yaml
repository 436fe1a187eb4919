# Images for containers that name none; {name} is slurmctld, slurmd, slurmrestd, slurmdbd or login.
# A change applies to new clusters only: running ones keep their images.
defaultSlurmImage: registry.quintet.dev/{name}:24.11
# The DNS domain of this Kubernetes cluster.
clusterDomain: cluster.local
# Let NodeSets use taintKubeNodes, which evicts other tenants' pods from the workers' Nodes.
allowTaintKubeNodes: false
# Let Service templates set externalIPs, which can capture traffic meant for other addresses.
allowExternalIPs: false

# The values below are the same in every operator's chart; docs/install.md explains them.
fullnameOverride: ""
crds:
  install: true
operator:
  install: true
image:
  repository: registry.quintet.dev/slurm-operator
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

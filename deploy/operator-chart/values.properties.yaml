# JSON Schema of the values that every operator's chart has.
global: {type: object}
fullnameOverride: {type: string, maxLength: 53}
crds: &install
  type: object
  additionalProperties: false
  properties:
    install: {type: boolean}
operator: *install
image:
  type: object
  additionalProperties: false
  properties:
    repository: {type: string, minLength: 1}
    tag: {type: string}
    digest: {type: string}
    pullPolicy: {enum: [Always, IfNotPresent, Never]}
imagePullSecrets: &objects {type: array, items: {type: object}}
replicas: {type: integer, minimum: 0}
watchNamespaces:
  type: array
  items: {type: string, pattern: "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"}
maxConcurrentReconciles: {type: integer, minimum: 1}
logLevel: {enum: [debug, info, error]}
extraArgs: {type: array, items: {type: string}}
extraEnv: *objects
resources: {type: object}
podLabels: &strings {type: object, additionalProperties: {type: string}}
podAnnotations: *strings
serviceAccountAnnotations: *strings
priorityClassName: {type: string}
nodeSelector: *strings
tolerations: *objects
affinity: {type: object}
topologySpreadConstraints: *objects
aggregateRoles: {type: boolean}
proxy:
  type: object
  additionalProperties: false
  properties:
    http: {type: string}
    https: {type: string}
    noProxy: {type: string}
extraCAConfigMap: {type: string}
metrics:
  type: object
  additionalProperties: false
  properties:
    enabled: {type: boolean}
    serviceMonitor:
      type: object
      additionalProperties: false
      properties:
        enabled: {type: boolean}
        interval: {type: string, minLength: 2}
        labels: *strings
    alerts:
      type: object
      additionalProperties: false
      properties:
        enabled: {type: boolean}
        labels: *strings
podDisruptionBudget:
  type: object
  additionalProperties: false
  properties:
    enabled: {type: boolean}
networkPolicy:
  type: object
  additionalProperties: false
  properties:
    enabled: {type: boolean}
    metricsFrom: *objects

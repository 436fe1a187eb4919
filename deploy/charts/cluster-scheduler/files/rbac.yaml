watched:
  - apiGroups: [clusters.openmcp.cloud]
    resources: [clusters]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [clusters.openmcp.cloud]
    resources: [clusterrequests]
    verbs: [get, list, watch, patch]
  - apiGroups: [clusters.openmcp.cloud]
    resources: [clusterrequests/status]
    verbs: [update]
cluster:
  # A binding is cleared only if its request is in no namespace, watched or not.
  - apiGroups: [clusters.openmcp.cloud]
    resources: [clusterrequests]
    verbs: [list]
  # To warn of a template that names a missing one.
  - apiGroups: [clusters.openmcp.cloud]
    resources: [clusterprofiles]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
own:
  # The configuration, and Events about it.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
# Whoever may write a Cluster bypasses the caps, and can offer it to other tenants.
viewOnly: [clusters, clusterprofiles]

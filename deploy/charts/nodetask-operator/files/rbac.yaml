# A NodeTask can drain and wipe a Node, so it is not for whoever may edit workloads.
viewOnly: [nodetasks]
cluster:
  - apiGroups: [nodetask.apps.superedge.io]
    resources: [nodetasks]
    verbs: [get, list, watch, patch]
  - apiGroups: [nodetask.apps.superedge.io]
    resources: [nodetasks/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, delete]
  # To drain a Node before its reinstall.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]

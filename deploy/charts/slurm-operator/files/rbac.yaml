watched:
  - apiGroups: [slinky.slurm.net]
    resources: [accountings, controllers, loginsets, nodesets, restapis, tokens]
    verbs: [get, list, watch]
  # For finalizers.
  - apiGroups: [slinky.slurm.net]
    resources: [accountings, controllers, nodesets]
    verbs: [patch]
  - apiGroups: [slinky.slurm.net]
    resources:
      - accountings/status
      - accountings/finalizers
      - controllers/status
      - controllers/finalizers
      - loginsets/status
      - loginsets/finalizers
      - nodesets/status
      - nodesets/finalizers
      - restapis/status
      - restapis/finalizers
      - tokens/status
      - tokens/finalizers
    verbs: [update]
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, pods, secrets, services]
    verbs: &manage [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [controllerrevisions, deployments, statefulsets]
    verbs: *manage
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: *manage
  - apiGroups: [monitoring.coreos.com]
    resources: [servicemonitors]
    verbs: *manage
cluster:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  # A namespace that is being deleted takes Slurm with it, so nothing may wait for Slurm there.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]

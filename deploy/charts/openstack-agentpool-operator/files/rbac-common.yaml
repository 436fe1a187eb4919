# Generated from deploy/operator-chart by `make generate`. DO NOT EDIT.
watched:
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
cluster:
  # To check who scrapes the metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
own:
  # For leader election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]

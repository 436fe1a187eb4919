# Rules by namespace; credentials stands for the value credentialNamespace.
credentials:
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: &helpers [get, list, watch, create, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: *helpers
  - apiGroups: [batch]
    resources: [jobs]
    verbs: *helpers
# For bootstrap tokens.
kube-system:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch, create, delete]
kube-public:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-info]
    verbs: [get, list, watch]

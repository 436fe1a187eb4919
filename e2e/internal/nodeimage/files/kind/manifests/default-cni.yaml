apiVersion: v1
kind: ServiceAccount
metadata: {name: labnet, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: labnet}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: labnet}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: labnet}
subjects:
  - {kind: ServiceAccount, name: labnet, namespace: kube-system}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: labnet, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: labnet}
  template:
    metadata:
      labels: {app: labnet}
    spec:
      serviceAccountName: labnet
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers:
        - name: labnet
          image: lab.quintet.invalid/labnet:1
          command: [labnet]
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          securityContext:
            capabilities: {add: [NET_ADMIN, NET_RAW]}
          volumeMounts:
            - {name: cni, mountPath: /etc/cni/net.d}
      volumes:
        - name: cni
          hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}

apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: yunikorn}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: yunikorn, namespace: yunikorn}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-configs}
data:
  service.placeholderImage: PAUSE_IMAGE
  # Each small queue has room for three pods of 32Mi, so that a test can fill it without filling a node.
  queues.yaml: |
    partitions:
      - name: default
        placementrules: [{name: provided, create: false}]
        queues:
          - name: root
            submitacl: "*"
            queues:
              - name: batch
              - {name: hard, resources: {max: {memory: 96Mi}}}
              - {name: soft, resources: {max: {memory: 96Mi}}}
              - {name: full, resources: {max: {memory: 96Mi}}}

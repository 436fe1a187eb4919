# Adds two machines as edge-<6 random characters>. It wipes nothing.
apiVersion: nodetask.apps.superedge.io/v1beta1
kind: NodeTask
metadata:
  name: add
spec:
  nodeNamePrefix: edge
  targetMachines: [192.0.2.10, 192.0.2.11]
  sshCredential: machine-login
  proxyNode: gateway
  nodeLabels:
    example.com/site: factory
  nodeTaints:
    - {key: example.com/edge, effect: NoSchedule}

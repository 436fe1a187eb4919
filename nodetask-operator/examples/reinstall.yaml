# Drains and WIPES one machine, and joins it as edge-a, logging in as a user with sudo.
apiVersion: nodetask.apps.superedge.io/v1beta1
kind: NodeTask
metadata:
  name: reinstall
spec:
  nodeNamesOverride:
    edge-a: 192.0.2.10
  sshCredential: machine-login
  sshUser: admin
  proxyNode: gateway
  parallelism: 1

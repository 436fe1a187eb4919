# VMs for the NodePool "workers". Apply this in the namespace of the HostedCluster, the NodePool and the InfraEnv.
apiVersion: agent-forge.containeroo.ch/v1alpha1
kind: OpenStackAgentPool
metadata:
  name: workers
spec:
  hostedClusterRef: {name: guest}
  nodePoolRef: {name: workers}
  infraEnvRef: {name: discovery}
  controlPlaneNamespace: clusters-guest
  openstack:
    credentialsSecretRef: {name: openstack}
    region: RegionOne
    networkName: workers
    flavorName: worker
    portTags: [hypershift]
    # A port with no security group passes no traffic.
    # securityGroupIDs: [...]
  template:
    diskGiB: 120
  agent:
    # These must satisfy the NodePool's agentLabelSelector.
    labels: {pool: workers}

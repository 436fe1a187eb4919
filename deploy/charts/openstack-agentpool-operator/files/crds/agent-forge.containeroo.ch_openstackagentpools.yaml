---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: openstackagentpools.agent-forge.containeroo.ch
spec:
  group: agent-forge.containeroo.ch
  names:
    kind: OpenStackAgentPool
    listKind: OpenStackAgentPoolList
    plural: openstackagentpools
    shortNames:
    - osap
    singular: openstackagentpool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.desiredReplicas
      name: Desired
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: OpenStackAgentPool makes one VM for each AgentMachine of a NodePool
          that finds no Agent.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: |-
              OpenStackAgentPoolSpec says whose demand to follow, and what the VMs look like. An edit reaches only
              later hosts, except for the two policies and the Secret's name.
            properties:
              agent:
                description: Agent says how their Agents are prepared.
                properties:
                  approve:
                    default: true
                    description: Approve false leaves approval to someone else.
                    type: boolean
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels must satisfy the NodePool's agentLabelSelector.
                    maxProperties: 32
                    minProperties: 1
                    type: object
                  role:
                    default: worker
                    description: 'Role is the Agent''s role: worker, master, arbiter,
                      bootstrap or auto-assign.'
                    maxLength: 63
                    minLength: 1
                    pattern: ^[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?$
                    type: string
                required:
                - labels
                type: object
              cleanupPolicy:
                default: Delete
                description: CleanupPolicy Retain leaves a host's server, volumes,
                  port, image and Agent in place when the host goes.
                enum:
                - Delete
                - Retain
                type: string
              controlPlaneNamespace:
                description: ControlPlaneNamespace holds the AgentMachines. It is
                  usually <namespace>-<HostedCluster name>.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: controlPlaneNamespace is immutable
                  rule: self == oldSelf
              discoveryTimeoutSeconds:
                default: 1800
                description: DiscoveryTimeoutSeconds is how long a volume, a server
                  or an Agent may take before the host reports it. Nothing is deleted
                  then.
                format: int32
                minimum: 60
                type: integer
              hostedClusterRef:
                description: HostedClusterRef names the HostedCluster that the NodePool
                  belongs to.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: hostedClusterRef is immutable
                  rule: self == oldSelf
              infraEnvRef:
                description: InfraEnvRef names the InfraEnv whose discovery ISO the
                  VMs boot.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: infraEnvRef is immutable
                  rule: self == oldSelf
              nodePoolRef:
                description: NodePoolRef names the NodePool whose AgentMachines get
                  VMs.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: nodePoolRef is immutable
                  rule: self == oldSelf
              openstack:
                description: OpenStack says where the VMs run.
                properties:
                  apiTimeoutSeconds:
                    default: 60
                    description: APITimeoutSeconds bounds each call to OpenStack but
                      the ISO's upload.
                    format: int32
                    maximum: 600
                    minimum: 5
                    type: integer
                  availabilityZone:
                    description: AvailabilityZone is the servers' zone.
                    type: string
                  credentialsSecretRef:
                    description: CredentialsSecretRef names the Secret with an application
                      credential. Nothing else is used to log in.
                    properties:
                      name:
                        description: Name is the object's name.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  dhcpEnabled:
                    description: DHCPEnabled is the DHCP setting that the subnet must
                      have. It is checked, never changed.
                    type: boolean
                  flavorID:
                    description: FlavorID selects the servers' flavor.
                    maxLength: 255
                    minLength: 1
                    type: string
                  flavorName:
                    description: FlavorName selects it by name.
                    maxLength: 255
                    minLength: 1
                    type: string
                  networkID:
                    description: NetworkID selects the ports' network.
                    maxLength: 255
                    minLength: 1
                    type: string
                  networkName:
                    description: NetworkName selects it by a name that only one visible
                      network has.
                    maxLength: 255
                    minLength: 1
                    type: string
                  portSecurityEnabled:
                    default: true
                    description: PortSecurityEnabled turns Neutron's filtering on
                      for the ports.
                    type: boolean
                  portTags:
                    description: PortTags are put on each port.
                    items:
                      type: string
                    maxItems: 40
                    type: array
                  region:
                    description: Region selects the public endpoints from the catalog.
                    minLength: 1
                    type: string
                  securityGroupIDs:
                    description: SecurityGroupIDs are the ports' groups. Left out,
                      a port has none, not the project's default group.
                    items:
                      type: string
                    type: array
                  subnetID:
                    description: SubnetID is the subnet that addresses come from.
                    maxLength: 255
                    minLength: 1
                    type: string
                required:
                - credentialsSecretRef
                - region
                type: object
                x-kubernetes-validations:
                - message: dhcpEnabled requires subnetID
                  rule: '!has(self.dhcpEnabled) || has(self.subnetID)'
                - message: set exactly one of networkID or networkName
                  rule: has(self.networkID) != has(self.networkName)
                - message: set exactly one of flavorID or flavorName
                  rule: has(self.flavorID) != has(self.flavorName)
                - message: security groups require port security
                  rule: '!has(self.portSecurityEnabled) || self.portSecurityEnabled
                    || !has(self.securityGroupIDs) || size(self.securityGroupIDs)
                    == 0'
              template:
                description: Template describes their disks.
                properties:
                  discoveryDiskBus:
                    default: ide
                    description: DiscoveryDiskBus attaches the ISO as a CD. The q35
                      machine type has no IDE bus; use sata there.
                    enum:
                    - ide
                    - scsi
                    - sata
                    type: string
                  discoveryVolumeMinGiB:
                    default: 2
                    description: DiscoveryVolumeMinGiB is the least size of the volume
                      that holds the ISO.
                    format: int32
                    maximum: 65536
                    minimum: 1
                    type: integer
                  discoveryVolumeType:
                    description: DiscoveryVolumeType is that volume's type.
                    type: string
                  diskGiB:
                    default: 120
                    description: DiskGiB is the size of the OS volume. Assisted Installer
                      normally wants 100 GB.
                    format: int32
                    maximum: 65536
                    minimum: 20
                    type: integer
                  installationDisk:
                    default: /dev/vda
                    description: InstallationDisk is the path at which the Agent must
                      see the OS volume.
                    pattern: ^/dev/[a-zA-Z0-9/_-]+$
                    type: string
                  osDiskBus:
                    default: virtio
                    description: OSDiskBus attaches the OS volume. With any bus but
                      virtio, set installationDisk to /dev/sda.
                    enum:
                    - virtio
                    - scsi
                    - sata
                    - ide
                    type: string
                  osVolumePolicy:
                    default: Delete
                    description: OSVolumePolicy Retain keeps the OS volume when the
                      rest of a host is deleted.
                    enum:
                    - Delete
                    - Retain
                    type: string
                  volumeAvailabilityZone:
                    description: VolumeAvailabilityZone is the zone of both volumes.
                    type: string
                  volumeMetadata:
                    additionalProperties:
                      type: string
                    description: VolumeMetadata is put on both volumes.
                    type: object
                  volumeType:
                    description: VolumeType is the OS volume's type.
                    type: string
                type: object
            required:
            - agent
            - controlPlaneNamespace
            - hostedClusterRef
            - infraEnvRef
            - nodePoolRef
            - openstack
            - template
            type: object
          status:
            description: OpenStackAgentPoolStatus compares demand with supply. The
              counts never create or delete anything.
            properties:
              conditions:
                description: 'Conditions follow kstatus: Ready, and Reconciling or
                  Stalled while it is false.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              desiredReplicas:
                description: DesiredReplicas counts the NodePool's AgentMachines that
                  are not being deleted.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              readyReplicas:
                description: ReadyReplicas counts the Ready hosts.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: nodetasks.nodetask.apps.superedge.io
spec:
  group: nodetask.apps.superedge.io
  names:
    kind: NodeTask
    listKind: NodeTaskList
    plural: nodetasks
    shortNames:
    - nt
    singular: nodetask
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.progress
      name: Done
      type: string
    - jsonPath: .status.readyNodes
      name: Ready Nodes
      type: integer
    - jsonPath: .status.nodetaskStatus
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: NodeTask joins machines to the cluster over SSH, once. Deleting
          it leaves their Nodes.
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
              NodeTaskSpec has two forms. With targetMachines it adds machines and wipes none.
              With nodeNamesOverride alone it wipes each machine and joins it again.
            properties:
              apiServerEndpoint:
                description: APIServerEndpoint is the host:port at which the machines
                  reach the API server, if not that in kube-public/cluster-info.
                maxLength: 260
                pattern: ^([a-zA-Z0-9][-.a-zA-Z0-9]*|\[[0-9a-fA-F:]+\]):[0-9]{1,5}$
                type: string
              hostKeys:
                additionalProperties:
                  description: 'HostKeys has one key a line: a public key, a line
                    of ssh-keyscan''s, or a SHA256: fingerprint.'
                  maxLength: 4096
                  minLength: 1
                  type: string
                description: |-
                  HostKeys pins SSH host keys by address, and is how a changed key is accepted.
                  For any other machine the first key is remembered.
                maxProperties: 1000
                type: object
              ignorePreflightErrors:
                description: IgnorePreflightErrors names checks of kubeadm's whose
                  failure is only a warning.
                items:
                  maxLength: 253
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              logins:
                description: Logins take the place of sshCredential and sshUser for
                  some of the machines.
                items:
                  description: Login is how to log in to some machines.
                  properties:
                    machines:
                      description: Machines are addresses that the task lists.
                      items:
                        description: Address is a machine's IPv4 address.
                        format: ipv4
                        maxLength: 15
                        type: string
                      maxItems: 1000
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    sshCredential:
                      description: SSHCredential names a Secret like the task's own.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      type: string
                    sshUser:
                      description: SSHUser logs in; root if unset.
                      maxLength: 256
                      type: string
                  required:
                  - machines
                  - sshCredential
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              nodeLabels:
                additionalProperties:
                  description: LabelValue is the value of a label or a taint.
                  maxLength: 63
                  pattern: ^([a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?)?$
                  type: string
                description: NodeLabels are put on each Node before it counts as done.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              nodeNamePrefix:
                description: 'NodeNamePrefix starts the names of added machines: <prefix>-<6
                  random characters>.'
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              nodeNamesOverride:
                additionalProperties:
                  description: Address is a machine's IPv4 address.
                  format: ipv4
                  maxLength: 15
                  type: string
                description: |-
                  NodeNamesOverride maps Node names to addresses. Without targetMachines, each of these machines is
                  WIPED and joined under that name. With targetMachines, the operator stores the names that it chose here.
                maxProperties: 1000
                type: object
                x-kubernetes-validations:
                - message: is immutable
                  rule: size(oldSelf) == 0 || self == oldSelf
                - message: each key is a Node name of at most 63 lower-case letters,
                    digits, dashes and dots
                  rule: self.all(name, size(name) <= 63 && name.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'))
              nodeTaints:
                description: NodeTaints are on each Node from the moment that it registers.
                items:
                  description: Taint is a taint for a Node.
                  properties:
                    effect:
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      maxLength: 317
                      minLength: 1
                      type: string
                    value:
                      description: LabelValue is the value of a label or a taint.
                      maxLength: 63
                      pattern: ^([a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?)?$
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - key
                - effect
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              parallelism:
                description: Parallelism is how many machines are installed or joined
                  at once, and how many Nodes a reinstall takes out of service. It
                  is 5 if unset.
                format: int32
                maximum: 200
                minimum: 1
                type: integer
              proxyNode:
                description: ProxyNode names a Node that can reach the machines. The
                  SSH connections start in a pod there.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              sshCredential:
                description: |-
                  SSHCredential names a Secret in the operator's credential namespace, with the key sshkey
                  (and passphrase, if it is encrypted) or passwd. Sudo is given sudoPasswd, or else passwd.
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              sshPort:
                default: 22
                description: SSHPort is where the machines' SSH servers listen.
                format: int32
                maximum: 65535
                minimum: 1
                type: integer
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              sshUser:
                description: SSHUser logs in; root if unset. Any other user needs
                  sudo.
                maxLength: 256
                type: string
              targetMachines:
                description: TargetMachines are the IPv4 addresses of machines to
                  add. A repeated one counts once.
                items:
                  format: ipv4
                  maxLength: 15
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
            required:
            - proxyNode
            - sshCredential
            type: object
            x-kubernetes-validations:
            - message: give targetMachines to add machines, or nodeNamesOverride to
                reinstall them
              rule: size(self.?targetMachines.orValue([])) > 0 || size(self.?nodeNamesOverride.orValue({}))
                > 0
            - message: targetMachines needs a nodeNamePrefix of at most 56 lower-case
                letters, digits, dashes and dots
              rule: size(self.?targetMachines.orValue([])) == 0 || (has(self.nodeNamePrefix)
                && size(self.nodeNamePrefix) <= 56 && self.nodeNamePrefix.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?[.])*[a-z0-9][-a-z0-9]*$'))
            - message: 'targetMachines, nodeNamePrefix, nodeLabels and nodeTaints
                cannot be added or removed: make a new NodeTask'
              rule: has(self.targetMachines) == has(oldSelf.targetMachines) && has(self.nodeNamePrefix)
                == has(oldSelf.nodeNamePrefix) && has(self.nodeLabels) == has(oldSelf.nodeLabels)
                && has(self.nodeTaints) == has(oldSelf.nodeTaints)
          status:
            description: NodeTaskStatus says how far each machine is.
            properties:
              conditions:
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
              machines:
                items:
                  description: MachineStatus is one machine's progress.
                  properties:
                    address:
                      type: string
                    attempts:
                      description: Attempts counts the tries, including the one under
                        way.
                      format: int32
                      type: integer
                    lastError:
                      description: LastError says why it waits or last failed, with
                        the end of the command's output.
                      type: string
                    name:
                      description: Name is that of its Node.
                      type: string
                    nodeReady:
                      description: NodeReady is true if it is done and its Node is
                        Ready now.
                      type: boolean
                    reason:
                      description: Reason classifies LastError.
                      type: string
                    step:
                      description: Step is what it is doing, or what it was doing
                        when it failed.
                      type: string
                  required:
                  - address
                  - name
                  - step
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              nodeStatus:
                additionalProperties:
                  type: string
                description: NodeStatus maps the Node names of machines that are still
                  outstanding to their addresses.
                type: object
              nodetaskStatus:
                description: NodeTaskStatus is creating while any machine is outstanding,
                  and then ready for good.
                enum:
                - creating
                - ready
                type: string
              observedGeneration:
                format: int64
                type: integer
              progress:
                description: Progress counts the machines that are done, such as 7/10.
                type: string
              readyNodes:
                description: ReadyNodes counts the machines that are done and whose
                  Node is Ready now.
                format: int32
                type: integer
              runID:
                description: RunID is the value of the label app.superedge.io/node-label
                  on this task's Nodes.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

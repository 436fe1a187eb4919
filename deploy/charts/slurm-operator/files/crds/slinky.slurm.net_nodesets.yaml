---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: nodesets.slinky.slurm.net
spec:
  group: slinky.slurm.net
  names:
    kind: NodeSet
    listKind: NodeSetList
    plural: nodesets
    shortNames:
    - nodesets
    - nss
    - slurmd
    singular: nodeset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.desired
      name: DESIRED
      type: integer
    - jsonPath: .status.replicas
      name: REPLICAS
      type: integer
    - jsonPath: .status.updatedReplicas
      name: UPDATED
      type: integer
    - jsonPath: .status.readyReplicas
      name: READY
      type: integer
    - jsonPath: .status.slurmIdle
      name: IDLE
      priority: 1
      type: integer
    - jsonPath: .status.slurmAllocated
      name: ALLOCATED
      priority: 1
      type: integer
    - jsonPath: .status.slurmDown
      name: DOWN
      priority: 1
      type: integer
    - jsonPath: .status.slurmDrain
      name: DRAIN
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: STATUS
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: NodeSet is a group of like Slurm workers, one slurmd pod each.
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
            description: NodeSetSpec describes the workers.
            properties:
              autoscaling:
                description: Autoscaling has the number of workers follow Slurm's
                  queue, in place of replicas.
                properties:
                  idleTimeout:
                    default: 5m
                    description: IdleTimeout is how long a worker stays after its
                      last job, such as 90s or 1h.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: idleTimeout must be a duration of at least 1s, in units
                        of s, m and h
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('1s')
                  maxReplicas:
                    description: MaxReplicas is the most workers, and so the largest
                      job that Slurm accepts for them.
                    format: int32
                    maximum: 16384
                    minimum: 1
                    type: integer
                  minReplicas:
                    default: 0
                    description: MinReplicas is how many workers stay without any
                      job.
                    format: int32
                    minimum: 0
                    type: integer
                required:
                - maxReplicas
                type: object
                x-kubernetes-validations:
                - message: minReplicas must not be above maxReplicas
                  rule: '!has(self.minReplicas) || self.minReplicas <= self.maxReplicas'
              controllerRef:
                description: ControllerRef names the Controller of the cluster to
                  be part of.
                properties:
                  name:
                    description: Name is the target's name.
                    maxLength: 253
                    type: string
                  namespace:
                    description: Namespace holds the target. Empty means the namespace
                      of the object that refers to it.
                    maxLength: 63
                    type: string
                type: object
                x-kubernetes-validations:
                - message: controllerRef.name must not be empty
                  rule: has(self.name) && size(self.name) > 0
                - message: controllerRef.name cannot be changed
                  rule: '!has(oldSelf.name) || (has(self.name) && self.name == oldSelf.name)'
                - message: controllerRef.namespace cannot be changed
                  rule: '(has(self.__namespace__) ? self.__namespace__ : '''') ==
                    (has(oldSelf.__namespace__) ? oldSelf.__namespace__ : '''')'
              drainDeadlineSeconds:
                description: |-
                  DrainDeadlineSeconds bounds the wait for a worker's jobs before its pod is removed.
                  Jobs still running then are killed. Without it, the wait has no limit.
                format: int32
                minimum: 1
                type: integer
              extraConf:
                description: ExtraConf holds node parameters for slurmd's --conf,
                  as Key=Value separated by spaces.
                maxLength: 16384
                type: string
                x-kubernetes-validations:
                - message: extraConf must be Key=Value items separated by spaces
                  rule: self.matches('^[[:space:]]*([A-Za-z]+=[^[:space:]]*[[:space:]]*)*$')
              logfile:
                description: LogFile adjusts the sidecar that prints slurmd's log.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              minReadySeconds:
                description: MinReadySeconds is how long a pod must be ready before
                  it counts as available.
                format: int32
                minimum: 0
                type: integer
              ordinalPadding:
                default: 0
                description: OrdinalPadding is the least number of digits in an ordinal,
                  in StatefulSet mode.
                maximum: 32
                minimum: 0
                type: integer
              partition:
                description: Partition gives these workers a Slurm partition of their
                  own.
                properties:
                  config:
                    description: Config holds further parameters for its line, such
                      as "Default=YES MaxTime=60".
                    maxLength: 16384
                    pattern: ^[^\r\n]*\s*$
                    type: string
                  enabled:
                    default: false
                    description: Enabled puts the partition into slurm.conf.
                    type: boolean
                required:
                - enabled
                type: object
              persistentVolumeClaimRetentionPolicy:
                description: PersistentVolumeClaimRetentionPolicy says when the workers'
                  claims are deleted.
                properties:
                  whenDeleted:
                    default: Retain
                    description: WhenDeleted applies when the NodeSet is deleted.
                    enum:
                    - Retain
                    - Delete
                    type: string
                  whenScaled:
                    default: Retain
                    description: WhenScaled applies to workers removed by a scale-in,
                      and never to those that an update replaces.
                    enum:
                    - Retain
                    - Delete
                    type: string
                type: object
              replicas:
                default: 1
                description: Replicas is the number of workers in StatefulSet mode,
                  unless autoscaling is set.
                format: int32
                maximum: 65536
                minimum: 0
                type: integer
              revisionHistoryLimit:
                default: 0
                description: RevisionHistoryLimit is how many ControllerRevisions
                  to keep beyond those in use.
                format: int32
                minimum: 0
                type: integer
              scalingMode:
                default: StatefulSet
                description: ScalingMode is StatefulSet for a number of workers, or
                  DaemonSet for one on each matching Node.
                enum:
                - DaemonSet
                - StatefulSet
                type: string
              slurmd:
                description: Slurmd adjusts the main container. Its limits become
                  the node's CPUs, memory and GPUs.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              ssh:
                description: Ssh lets users log in to workers on which they have a
                  job.
                properties:
                  enabled:
                    default: false
                    description: Enabled opens port 22 on each worker.
                    type: boolean
                  extraSshdConfig:
                    description: ExtraSshdConfig is sshd_config text that overrides
                      the operator's settings.
                    maxLength: 262144
                    type: string
                  sssdConfRef:
                    description: SssdConfRef holds sssd.conf, which connects the pods
                      to a user directory.
                    properties:
                      key:
                        description: The key of the secret to select from.  Must be
                          a valid secret key.
                        type: string
                      name:
                        default: ""
                        description: |-
                          Name of the referent.
                          This field is effectively required, but due to backwards compatibility is
                          allowed to be empty. Instances of this type with an empty value here are
                          almost certainly wrong.
                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                        type: string
                      optional:
                        description: Specify whether the Secret or its key must be
                          defined
                        type: boolean
                    required:
                    - key
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - enabled
                - sssdConfRef
                type: object
                x-kubernetes-validations:
                - message: sssdConfRef.name is required when ssh is enabled
                  rule: '!self.enabled || size(self.sssdConfRef.name) > 0'
              taintKubeNodes:
                default: false
                description: |-
                  TaintKubeNodes keeps other pods off the workers' Nodes with a NoExecute taint.
                  The operator must run with --allow-taint-kube-nodes.
                type: boolean
              template:
                description: Template adjusts the pods.
                properties:
                  metadata:
                    description: Metadata for each pod.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to add. The operator's own take precedence.
                        nullable: true
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to add. The operator's own take precedence.
                        nullable: true
                        type: object
                    type: object
                  spec:
                    description: Spec is a partial PodSpec, merged over the operator's.
                      Containers of other names are added.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              updateStrategy:
                description: UpdateStrategy is how workers are replaced after a change.
                properties:
                  rollingUpdate:
                    description: RollingUpdate sets the pace of that type.
                    properties:
                      maxUnavailable:
                        anyOf:
                        - type: integer
                        - type: string
                        default: 25%
                        description: |-
                          MaxUnavailable is how many workers may be draining, missing or unavailable at once:
                          a number, or a percentage of the desired workers, rounded up.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: maxUnavailable must be a number or a percentage
                            above 0
                          rule: 'type(self) == int ? self > 0 : self.matches(''^0*[1-9][0-9]{0,5}%$'')'
                    type: object
                  type:
                    default: RollingUpdate
                    description: Type is RollingUpdate, or OnDelete to replace only
                      pods that someone deletes.
                    enum:
                    - RollingUpdate
                    - OnDelete
                    type: string
                type: object
              volumeClaimTemplates:
                description: VolumeClaimTemplates gives each worker its own claims.
                  One replaces a volume of the same name.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              workloadDisruptionProtection:
                default: true
                description: WorkloadDisruptionProtection blocks a worker's eviction
                  until Slurm has drained it.
                type: boolean
            required:
            - controllerRef
            type: object
            x-kubernetes-validations:
            - message: autoscaling needs scalingMode StatefulSet
              rule: '!has(self.autoscaling) || !has(self.scalingMode) || self.scalingMode
                != ''DaemonSet'''
          status:
            description: NodeSetStatus reports on the workers.
            properties:
              autoscaling:
                description: Autoscaling is present while spec.autoscaling is.
                properties:
                  frozen:
                    description: Frozen is true while the NodeSet can make no pods,
                      so that others of its partitions grow instead.
                    type: boolean
                  message:
                    description: Message says why that number last changed, and for
                      which jobs.
                    type: string
                  replicas:
                    description: Replicas is the number of workers decided on.
                    format: int32
                    type: integer
                  workerCPUs:
                    description: WorkerCPUs is what a worker last offered Slurm, which
                      sizes the set while it has none.
                    format: int64
                    type: integer
                  workerMemoryMiB:
                    description: WorkerMemoryMiB is the same for memory.
                    format: int64
                    type: integer
                  workerRevision:
                    description: WorkerRevision is the nodeSetHash of that worker.
                      The two figures hold only for it.
                    type: string
                required:
                - replicas
                type: object
              availableReplicas:
                description: AvailableReplicas counts those that have been ready for
                  minReadySeconds.
                format: int32
                type: integer
              collisionCount:
                description: CollisionCount is mixed into that hash after two revisions
                  had the same one.
                format: int32
                type: integer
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
              desired:
                description: Desired is the number of workers there should be.
                format: int32
                type: integer
              nodeSetHash:
                description: NodeSetHash is the controller-revision-hash label of
                  the newest revision.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              readyReplicas:
                description: ReadyReplicas counts those that are ready.
                format: int32
                type: integer
              replicas:
                description: Replicas counts the pods that have not ended.
                format: int32
                type: integer
              selector:
                description: Selector selects the pods, for the scale subresource.
                type: string
              slurmAllocated:
                description: SlurmAllocated counts those that it calls ALLOCATED or
                  MIXED.
                format: int32
                type: integer
              slurmDown:
                description: SlurmDown counts those that it calls DOWN.
                format: int32
                type: integer
              slurmDrain:
                description: SlurmDrain counts those with the DRAIN flag, which are
                  in another count too.
                format: int32
                type: integer
              slurmIdle:
                description: SlurmIdle counts the workers that Slurm calls IDLE.
                format: int32
                type: integer
              unavailableReplicas:
                description: UnavailableReplicas is how many available pods are lacking
                  from the desired number.
                format: int32
                type: integer
              updatedReplicas:
                description: UpdatedReplicas counts those of the newest revision.
                format: int32
                type: integer
            required:
            - nodeSetHash
            - selector
            type: object
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}

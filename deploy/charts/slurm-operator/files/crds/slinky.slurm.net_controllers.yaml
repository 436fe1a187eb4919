---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: controllers.slinky.slurm.net
spec:
  group: slinky.slurm.net
  names:
    kind: Controller
    listKind: ControllerList
    plural: controllers
    shortNames:
    - slurmctld
    singular: controller
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: READY
      type: string
    - jsonPath: .status.version
      name: VERSION
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: STATUS
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: 'Controller is a Slurm cluster: its slurmctld and its configuration.'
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
            description: ControllerSpec describes slurmctld and slurm.conf.
            properties:
              accountingRef:
                description: AccountingRef names the Accounting that records this
                  cluster's jobs.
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
              clusterName:
                description: ClusterName is Slurm's ClusterName, by default <namespace>_<name>.
                  It cannot be changed.
                maxLength: 40
                pattern: ^([A-Za-z0-9_][A-Za-z0-9_.-]*)?$
                type: string
              configFileRefs:
                description: ConfigFileRefs names ConfigMaps, in this namespace, whose
                  keys become files in /etc/slurm.
                items:
                  description: ObjectReference points at a namespaced object.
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
                maxItems: 256
                nullable: true
                type: array
              epilogScriptRefs:
                description: EpilogScriptRefs names ConfigMaps of scripts that run
                  on a worker after a job.
                items:
                  description: ObjectReference points at a namespaced object.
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
                maxItems: 256
                nullable: true
                type: array
              epilogSlurmctldScriptRefs:
                description: EpilogSlurmctldScriptRefs names ConfigMaps of scripts
                  that run beside slurmctld after a job.
                items:
                  description: ObjectReference points at a namespaced object.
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
                maxItems: 256
                nullable: true
                type: array
              external:
                default: false
                description: External says that slurmctld runs elsewhere, at externalConfig,
                  so none is started.
                type: boolean
              externalConfig:
                description: ExternalConfig locates an external slurmctld.
                properties:
                  host:
                    description: Host is its DNS name or IP address.
                    maxLength: 253
                    pattern: ^[A-Za-z0-9_.:-]*$
                    type: string
                  port:
                    description: Port is its TCP port.
                    maximum: 65535
                    minimum: 0
                    type: integer
                required:
                - host
                - port
                type: object
              extraConf:
                description: |-
                  ExtraConf is slurm.conf text that has the last word. Lists such as
                  SlurmctldParameters are combined with the operator's.
                maxLength: 1000000
                type: string
              jwksKeyRef:
                description: JwksKeyRef holds a JSON Web Key Set, to accept RS256
                  tokens from an identity provider.
                properties:
                  key:
                    description: |-
                      The key to select from the ConfigMap's Data field.
                      Keys in the BinaryData field are not currently propagated to container env vars.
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
                    description: Specify whether the ConfigMap or its key must be
                      defined
                    type: boolean
                required:
                - key
                type: object
                x-kubernetes-map-type: atomic
              jwtHs256KeyRef:
                description: JwtHs256KeyRef is the older name of jwtKeyRef, which
                  wins if both are set.
                properties:
                  key:
                    description: The key of the secret to select from.  Must be a
                      valid secret key.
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
                    description: Specify whether the Secret or its key must be defined
                    type: boolean
                required:
                - key
                type: object
                x-kubernetes-map-type: atomic
              jwtKeyRef:
                description: JwtKeyRef holds the HS256 key for Slurm's auth/jwt. It
                  cannot be changed.
                properties:
                  key:
                    description: The key of the secret to select from.  Must be a
                      valid secret key.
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
                    description: Specify whether the Secret or its key must be defined
                    type: boolean
                required:
                - key
                type: object
                x-kubernetes-map-type: atomic
              logfile:
                description: LogFile adjusts the sidecar that prints slurmctld's log.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              metrics:
                description: Metrics turns on slurmctld's own metrics, which need
                  Slurm 25.11.
                properties:
                  enabled:
                    default: false
                    description: Enabled makes slurmctld serve metrics on its own
                      port.
                    type: boolean
                  serviceMonitor:
                    description: ServiceMonitor has Prometheus Operator scrape them.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to add. The operator's own take precedence.
                        nullable: true
                        type: object
                      enabled:
                        default: false
                        description: Enabled makes one, if metrics are enabled too.
                        type: boolean
                      endpoints:
                        description: Endpoints to scrape, by default those for jobs,
                          nodes, partitions and the scheduler.
                        items:
                          description: MetricEndpoint is one of slurmctld's metrics
                            paths.
                          properties:
                            interval:
                              description: Interval overrides the ServiceMonitor's.
                              pattern: ^(0|(([0-9]+)y)?(([0-9]+)w)?(([0-9]+)d)?(([0-9]+)h)?(([0-9]+)m)?(([0-9]+)s)?(([0-9]+)ms)?)$
                              type: string
                            path:
                              description: Path is the HTTP path, such as /metrics/jobs.
                              type: string
                            scrapeTimeout:
                              description: ScrapeTimeout overrides the ServiceMonitor's.
                              pattern: ^(0|(([0-9]+)y)?(([0-9]+)w)?(([0-9]+)d)?(([0-9]+)h)?(([0-9]+)m)?(([0-9]+)s)?(([0-9]+)ms)?)$
                              type: string
                          required:
                          - path
                          type: object
                        maxItems: 64
                        nullable: true
                        type: array
                      interval:
                        description: Interval is the time between scrapes; empty means
                          Prometheus' default.
                        pattern: ^(0|(([0-9]+)y)?(([0-9]+)w)?(([0-9]+)d)?(([0-9]+)h)?(([0-9]+)m)?(([0-9]+)s)?(([0-9]+)ms)?)$
                        type: string
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to add. The operator's own take precedence.
                        nullable: true
                        type: object
                      scrapeTimeout:
                        description: ScrapeTimeout bounds one scrape; empty means
                          Prometheus' default.
                        pattern: ^(0|(([0-9]+)y)?(([0-9]+)w)?(([0-9]+)d)?(([0-9]+)h)?(([0-9]+)m)?(([0-9]+)s)?(([0-9]+)ms)?)$
                        type: string
                    type: object
                type: object
              persistence:
                description: Persistence is where slurmctld keeps the queue across
                  restarts.
                properties:
                  accessModes:
                    description: |-
                      accessModes contains the desired access modes the volume should have.
                      More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#access-modes-1
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  dataSource:
                    description: |-
                      dataSource field can be used to specify either:
                      * An existing VolumeSnapshot object (snapshot.storage.k8s.io/VolumeSnapshot)
                      * An existing PVC (PersistentVolumeClaim)
                      If the provisioner or an external controller can support the specified data source,
                      it will create a new volume based on the contents of the specified data source.
                      dataSource contents will be copied to dataSourceRef, and dataSourceRef contents will be
                      copied to dataSource when dataSourceRef.namespace is not specified.
                      If the namespace is specified, then dataSourceRef will not be copied to dataSource.
                    properties:
                      apiGroup:
                        description: |-
                          APIGroup is the group for the resource being referenced.
                          If APIGroup is not specified, the specified Kind must be in the core API group.
                          For any other third-party types, APIGroup is required.
                        type: string
                      kind:
                        description: Kind is the type of resource being referenced
                        type: string
                      name:
                        description: Name is the name of resource being referenced
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                    x-kubernetes-map-type: atomic
                  dataSourceRef:
                    description: |-
                      dataSourceRef specifies the object from which to populate the volume with data, if a non-empty
                      volume is desired. This may be any object from a non-empty API group (non
                      core object) or a PersistentVolumeClaim object.
                      When this field is specified, volume binding will only succeed if the type of
                      the specified object matches some installed volume populator or dynamic
                      provisioner.
                      This field will replace the functionality of the dataSource field and as such
                      if both fields are non-empty, they must have the same value.
                    properties:
                      apiGroup:
                        description: |-
                          APIGroup is the group for the resource being referenced.
                          If APIGroup is not specified, the specified Kind must be in the core API group.
                          For any other third-party types, APIGroup is required.
                        type: string
                      kind:
                        description: Kind is the type of resource being referenced
                        type: string
                      name:
                        description: Name is the name of resource being referenced
                        type: string
                      namespace:
                        description: |-
                          Namespace is the namespace of resource being referenced
                          Note that when a namespace is specified, a gateway.networking.k8s.io/ReferenceGrant object is required in the referent namespace to allow that namespace's owner to accept the reference. See the ReferenceGrant documentation for details.
                          (Alpha) This field requires the CrossNamespaceVolumeDataSource feature gate to be enabled.
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  enabled:
                    default: true
                    description: Enabled keeps the state on a claim. Without it, the
                      queue goes with the pod. It cannot be changed.
                    type: boolean
                  existingClaim:
                    description: ExistingClaim names a claim to use in place of one
                      made from the other fields.
                    type: string
                  resources:
                    description: |-
                      resources represents the minimum resources the volume should have.
                      Users are allowed to specify resource requirements
                      that are lower than previous value but must still be higher than capacity recorded in the
                      status field of the claim.
                      More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#resources
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                  selector:
                    description: selector is a label query over volumes to consider
                      for binding.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  storageClassName:
                    description: |-
                      storageClassName is the name of the StorageClass required by the claim.
                      More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#class-1
                    type: string
                  volumeAttributesClassName:
                    description: |-
                      volumeAttributesClassName may be used to set the VolumeAttributesClass used by this claim.
                      If specified, the CSI driver will create or update the volume with the attributes defined
                      in the corresponding VolumeAttributesClass. This has a different purpose than storageClassName,
                      it can be changed after the claim is created. An empty string or nil value indicates that no
                      VolumeAttributesClass will be applied to the claim. If the claim enters an Infeasible error state,
                      this field can be reset to its previous value (including nil) to cancel the modification.
                    type: string
                  volumeMode:
                    description: |-
                      volumeMode defines what type of volume is required by the claim.
                      Value of Filesystem is implied when not included in claim spec.
                    type: string
                  volumeName:
                    description: volumeName is the binding reference to the PersistentVolume
                      backing this claim.
                    type: string
                required:
                - enabled
                type: object
              prologScriptRefs:
                description: PrologScriptRefs names ConfigMaps of scripts that run
                  on a worker before a job.
                items:
                  description: ObjectReference points at a namespaced object.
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
                maxItems: 256
                nullable: true
                type: array
              prologSlurmctldScriptRefs:
                description: PrologSlurmctldScriptRefs names ConfigMaps of scripts
                  that run beside slurmctld before a job.
                items:
                  description: ObjectReference points at a namespaced object.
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
                maxItems: 256
                nullable: true
                type: array
              reconfigure:
                description: Reconfigure adjusts the sidecar that makes slurmctld
                  reread changed files.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              service:
                description: Service adjusts the Service.
                properties:
                  metadata:
                    description: Metadata for the Service.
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
                  nodePort:
                    description: NodePort is used with the types NodePort and LoadBalancer.
                      Zero lets Kubernetes pick one.
                    maximum: 65535
                    minimum: 0
                    type: integer
                  port:
                    description: Port is the Service's port. Zero means the daemon's
                      usual one.
                    maximum: 65535
                    minimum: 0
                    type: integer
                  spec:
                    description: Spec is the base of the Service's spec. The operator
                      adds its selector and port.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              slurmKeyRef:
                description: SlurmKeyRef holds the key that all of the cluster's daemons
                  share for auth/slurm.
                properties:
                  key:
                    description: The key of the secret to select from.  Must be a
                      valid secret key.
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
                    description: Specify whether the Secret or its key must be defined
                    type: boolean
                required:
                - key
                type: object
                x-kubernetes-map-type: atomic
              slurmctld:
                description: Slurmctld adjusts the main container.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              sssdConfRef:
                description: |-
                  SssdConfRef holds an sssd.conf for a sidecar through which slurmctld looks users up.
                  Without it, a job that a directory user submits with a JWT belongs to nobody.
                properties:
                  key:
                    description: The key of the secret to select from.  Must be a
                      valid secret key.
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
                    description: Specify whether the Secret or its key must be defined
                    type: boolean
                required:
                - key
                type: object
                x-kubernetes-map-type: atomic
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
            type: object
            x-kubernetes-validations:
            - message: slurmKeyRef is required unless external is true
              rule: (has(self.external) && self.external) || has(self.slurmKeyRef)
            - message: jwtKeyRef is required unless external is true
              rule: (has(self.external) && self.external) || (has(self.jwtKeyRef)
                || has(self.jwtHs256KeyRef))
            - message: externalConfig with a host is required when external is true
              rule: '!(has(self.external) && self.external) || (has(self.externalConfig)
                && size(self.externalConfig.host) > 0)'
            - message: the JWT key reference cannot be changed
              rule: '!(has(oldSelf.jwtKeyRef) || has(oldSelf.jwtHs256KeyRef)) || ((has(self.jwtKeyRef)
                || has(self.jwtHs256KeyRef)) && (has(self.jwtKeyRef) ? self.jwtKeyRef.name
                : self.jwtHs256KeyRef.name) == (has(oldSelf.jwtKeyRef) ? oldSelf.jwtKeyRef.name
                : oldSelf.jwtHs256KeyRef.name) && (has(self.jwtKeyRef) ? self.jwtKeyRef.key
                : self.jwtHs256KeyRef.key) == (has(oldSelf.jwtKeyRef) ? oldSelf.jwtKeyRef.key
                : oldSelf.jwtHs256KeyRef.key))'
            - message: slurmKeyRef.name cannot be changed
              rule: '!has(oldSelf.slurmKeyRef) || (has(self.slurmKeyRef) && self.slurmKeyRef.name
                == oldSelf.slurmKeyRef.name)'
            - message: persistence.enabled cannot be changed
              rule: (!has(self.persistence) || self.persistence.enabled) == (!has(oldSelf.persistence)
                || oldSelf.persistence.enabled)
            - message: 'external cannot be changed: the other slurmctld would not
                know the workers'' jobs'
              rule: (has(self.external) && self.external) == (has(oldSelf.external)
                && oldSelf.external)
          status:
            description: ControllerStatus reports on slurmctld.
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
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              version:
                description: Version is the Slurm release that last answered, such
                  as 24.11.5.
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: the effective clusterName cannot be changed
          rule: '!has(self.spec) || !has(oldSelf.spec) || ((has(oldSelf.spec.clusterName)
            && size(oldSelf.spec.clusterName) > 0) ? (has(self.spec.clusterName) &&
            size(self.spec.clusterName) > 0 ? self.spec.clusterName == oldSelf.spec.clusterName
            : oldSelf.spec.clusterName.endsWith(''_'' + self.metadata.name)) : (!has(self.spec.clusterName)
            || size(self.spec.clusterName) == 0 || self.spec.clusterName.endsWith(''_''
            + self.metadata.name)))'
    served: true
    storage: true
    subresources:
      status: {}

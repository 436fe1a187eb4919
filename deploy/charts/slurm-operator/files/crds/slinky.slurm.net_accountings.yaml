---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: accountings.slinky.slurm.net
spec:
  group: slinky.slurm.net
  names:
    kind: Accounting
    listKind: AccountingList
    plural: accountings
    shortNames:
    - slurmdbd
    singular: accounting
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: READY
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
        description: Accounting is a slurmdbd, which records jobs in a database.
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
            description: AccountingSpec describes slurmdbd and slurmdbd.conf.
            properties:
              external:
                default: false
                description: External says that slurmdbd runs elsewhere, at externalConfig,
                  so none is started.
                type: boolean
              externalConfig:
                description: ExternalConfig locates an external slurmdbd.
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
                description: ExtraConf is slurmdbd.conf text that has the last word.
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
              slurmdbd:
                description: Slurmdbd adjusts the main container.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              sssdConfRef:
                description: SssdConfRef holds an sssd.conf for a sidecar through
                  which slurmdbd looks users up.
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
              storageConfig:
                description: StorageConfig locates the MariaDB or MySQL database.
                properties:
                  database:
                    default: slurm_acct_db
                    description: Database is the name of the database.
                    maxLength: 64
                    pattern: ^[A-Za-z0-9_.-]*$
                    type: string
                  host:
                    description: Host is the database server's DNS name or IP address.
                    maxLength: 253
                    pattern: ^[A-Za-z0-9_.:-]*$
                    type: string
                  passwordKeyRef:
                    description: PasswordKeyRef holds that account's password.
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
                  port:
                    default: 3306
                    description: Port is its TCP port.
                    maximum: 65535
                    minimum: 0
                    type: integer
                  username:
                    description: Username is the database account.
                    maxLength: 128
                    pattern: ^[A-Za-z0-9_.@-]*$
                    type: string
                required:
                - host
                - passwordKeyRef
                type: object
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
          status:
            description: AccountingStatus reports on slurmdbd.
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: loginsets.slinky.slurm.net
spec:
  group: slinky.slurm.net
  names:
    kind: LoginSet
    listKind: LoginSetList
    plural: loginsets
    shortNames:
    - loginsets
    - lss
    - sackd
    singular: loginset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.replicas
      name: REPLICAS
      type: integer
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
        description: LoginSet is a group of pods that users reach by SSH to submit
          jobs.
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
            description: LoginSetSpec describes the login pods.
            properties:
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
              extraSshdConfig:
                description: ExtraSshdConfig is sshd_config text that overrides the
                  operator's settings.
                maxLength: 262144
                type: string
              initconf:
                description: InitConf adjusts the init container that hands the Slurm
                  key to sackd.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              login:
                description: Login adjusts the main container.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              replicas:
                default: 1
                description: Replicas is the number of pods.
                format: int32
                maximum: 65536
                minimum: 0
                type: integer
              rootSshAuthorizedKeys:
                description: RootSshAuthorizedKeys becomes root's authorized_keys
                  file.
                maxLength: 524288
                type: string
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
              sssdConfRef:
                description: SssdConfRef holds sssd.conf, which connects the pods
                  to a user directory.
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
              strategy:
                description: Strategy is how the Deployment replaces pods.
                properties:
                  rollingUpdate:
                    description: |-
                      Rolling update config params. Present only if DeploymentStrategyType =
                      RollingUpdate.
                    properties:
                      maxSurge:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          The maximum number of pods that can be scheduled above the desired number of
                          pods.
                          Value can be an absolute number (ex: 5) or a percentage of desired pods (ex: 10%).
                          This can not be 0 if MaxUnavailable is 0.
                          Absolute number is calculated from percentage by rounding up.
                          Defaults to 25%.
                          Example: when this is set to 30%, the new ReplicaSet can be scaled up immediately when
                          the rolling update starts, such that the total number of old and new pods do not exceed
                          130% of desired pods.
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          The maximum number of pods that can be unavailable during the update.
                          Value can be an absolute number (ex: 5) or a percentage of desired pods (ex: 10%).
                          Absolute number is calculated from percentage by rounding down.
                          This can not be 0 if MaxSurge is 0.
                          Defaults to 25%.
                          Example: when this is set to 30%, the old ReplicaSet can be scaled down to 70% of desired pods
                          immediately when the rolling update starts.
                        x-kubernetes-int-or-string: true
                    type: object
                  type:
                    description: Type of deployment. Can be "Recreate" or "RollingUpdate".
                      Default is RollingUpdate.
                    type: string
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
            required:
            - controllerRef
            - sssdConfRef
            type: object
          status:
            description: LoginSetStatus reports on the login pods.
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
              replicas:
                description: Replicas counts the pods.
                format: int32
                type: integer
              selector:
                description: Selector selects the pods, for the scale subresource.
                type: string
            required:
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

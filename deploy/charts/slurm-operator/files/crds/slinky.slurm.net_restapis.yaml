---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: restapis.slinky.slurm.net
spec:
  group: slinky.slurm.net
  names:
    kind: RestApi
    listKind: RestApiList
    plural: restapis
    shortNames:
    - slurmrestd
    singular: restapi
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
        description: RestApi is a slurmrestd, which serves Slurm's REST API.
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
            description: RestApiSpec describes slurmrestd.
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
              replicas:
                default: 1
                description: Replicas is the number of pods.
                format: int32
                maximum: 65536
                minimum: 0
                type: integer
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
              slurmrestd:
                description: Slurmrestd adjusts the main container.
                type: object
                x-kubernetes-preserve-unknown-fields: true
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
            type: object
          status:
            description: RestApiStatus reports on slurmrestd.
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

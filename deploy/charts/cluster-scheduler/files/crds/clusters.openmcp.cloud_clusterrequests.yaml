---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    openmcp.cloud/cluster: platform
  name: clusterrequests.clusters.openmcp.cloud
spec:
  group: clusters.openmcp.cloud
  names:
    kind: ClusterRequest
    listKind: ClusterRequestList
    plural: clusterrequests
    shortNames:
    - cr
    - creq
    singular: clusterrequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.purpose
      name: Purpose
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.cluster.name
      name: Cluster
      type: string
    - jsonPath: .status.cluster.namespace
      name: Cluster-NS
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterRequest asks for a Cluster for some purpose.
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
            description: ClusterRequestSpec is what is asked for. It cannot be changed.
            properties:
              purpose:
                description: Purpose is a key of purposeMappings in the scheduler's
                  configuration.
                minLength: 1
                type: string
              waitForClusterDeletion:
                description: |-
                  WaitForClusterDeletion keeps a deleted request until the Cluster that goes with it is gone.
                  Unset means true for an Exclusive Cluster and false for a Shared one.
                type: boolean
            required:
            - purpose
            type: object
            x-kubernetes-validations:
            - message: spec is immutable
              rule: self == oldSelf
          status:
            description: ClusterRequestStatus is the scheduler's answer.
            properties:
              cluster:
                description: Cluster is the one that was granted. Once set, it stays.
                properties:
                  name:
                    description: Name is the object's name.
                    type: string
                  namespace:
                    description: Namespace holds the object.
                    type: string
                required:
                - name
                - namespace
                type: object
                x-kubernetes-validations:
                - message: status.cluster is immutable
                  rule: self == oldSelf
              conditions:
                description: Conditions give the state in detail.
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
                  is about.
                format: int64
                type: integer
              phase:
                description: Phase sums the state up in a word.
                type: string
            required:
            - observedGeneration
            - phase
            type: object
        type: object
        x-kubernetes-validations:
        - message: status.cluster cannot be removed once set
          rule: '!has(oldSelf.status) || !has(oldSelf.status.cluster) || (has(self.status)
            && has(self.status.cluster))'
    selectableFields:
    - jsonPath: .spec.purpose
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}

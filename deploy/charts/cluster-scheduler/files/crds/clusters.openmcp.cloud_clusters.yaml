---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    openmcp.cloud/cluster: platform
  name: clusters.clusters.openmcp.cloud
spec:
  group: clusters.openmcp.cloud
  names:
    kind: Cluster
    listKind: ClusterList
    plural: clusters
    singular: cluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.purposes
      name: Purposes
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.labels.clusters\.openmcp\.cloud/k8sversion
      name: Version
      type: string
    - jsonPath: .metadata.labels.clusters\.openmcp\.cloud/provider
      name: Provider
      type: string
    - jsonPath: .spec.profile
      name: Profile
      priority: 10
      type: string
    - jsonPath: .metadata.annotations.clusters\.openmcp\.cloud/providerinfo
      name: Info
      priority: 10
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Cluster describes a Kubernetes cluster for a provider to build.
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
            description: ClusterSpec is the cluster that is wanted.
            properties:
              clusterConfigs:
                description: ClusterConfigs name objects in this namespace that hold
                  further settings for the provider.
                items:
                  description: LocalObjectReference names an object whose kind and
                    namespace follow from where the reference stands.
                  properties:
                    name:
                      default: ""
                      description: Name is the object's name.
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                type: array
              kubernetes:
                description: Kubernetes says which Kubernetes to run.
                properties:
                  version:
                    description: Version may be partial, such as "1.32".
                    type: string
                type: object
              profile:
                description: Profile names a ClusterProfile, and through it the provider
                  that builds the cluster.
                type: string
                x-kubernetes-validations:
                - message: profile is immutable
                  rule: self == oldSelf
              purposes:
                description: Purposes are those of the requests that the Cluster may
                  serve.
                items:
                  type: string
                minItems: 1
                type: array
              tenancy:
                description: Tenancy is Exclusive for one request, and Shared for
                  several.
                enum:
                - Exclusive
                - Shared
                type: string
            required:
            - profile
            - tenancy
            type: object
          status:
            description: ClusterStatus is written by the provider, never by the scheduler.
            properties:
              apiServer:
                description: APIServer is the address of the cluster's API server.
                  Newer providers fill in endpoints instead.
                type: string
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
              endpoints:
                description: Endpoints are the addresses at which the cluster is reached.
                items:
                  description: Endpoint is one address of a cluster.
                  properties:
                    name:
                      description: Name says what answers there, such as apiserver-external.
                      type: string
                    url:
                      description: URL is the address.
                      type: string
                  required:
                  - name
                  - url
                  type: object
                type: array
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  is about.
                format: int64
                type: integer
              phase:
                description: Phase sums the state up in a word.
                type: string
              providerStatus:
                description: ProviderStatus is whatever else the provider records.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - observedGeneration
            - phase
            type: object
        type: object
    selectableFields:
    - jsonPath: .spec.profile
    served: true
    storage: true
    subresources:
      status: {}

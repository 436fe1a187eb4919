---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    openmcp.cloud/cluster: platform
  name: clusterprofiles.clusters.openmcp.cloud
spec:
  group: clusters.openmcp.cloud
  names:
    kind: ClusterProfile
    listKind: ClusterProfileList
    plural: clusterprofiles
    shortNames:
    - cprof
    - profile
    singular: clusterprofile
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.providerRef.name
      name: Provider
      type: string
    - jsonPath: .spec.providerConfigRef.name
      name: Config
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterProfile is published by a provider for each kind of cluster
          that it can build.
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
            description: ClusterProfileSpec says who builds the Clusters of a profile.
            properties:
              providerConfigRef:
                description: ProviderConfigRef names the provider's settings for this
                  profile.
                properties:
                  name:
                    default: ""
                    description: Name is the object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              providerRef:
                description: ProviderRef names the provider.
                properties:
                  name:
                    default: ""
                    description: Name is the object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              supportedVersions:
                description: SupportedVersions are the versions of Kubernetes on offer.
                items:
                  description: SupportedVersion is one version of Kubernetes that
                    a profile offers.
                  properties:
                    deprecated:
                      description: Deprecated marks a version that is on its way out.
                      type: boolean
                    version:
                      description: Version is a full one, such as "1.32.4".
                      minLength: 5
                      type: string
                  required:
                  - version
                  type: object
                type: array
            required:
            - providerConfigRef
            - providerRef
            - supportedVersions
            type: object
        type: object
    selectableFields:
    - jsonPath: .spec.providerRef.name
    - jsonPath: .spec.providerConfigRef.name
    served: true
    storage: true
    subresources: {}

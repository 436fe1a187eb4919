# A provider publishes its own profiles. This one stands in for them, and nothing builds its Clusters.
apiVersion: clusters.openmcp.cloud/v1alpha1
kind: ClusterProfile
metadata:
  name: example
spec:
  providerRef:
    name: none
  providerConfigRef:
    name: none
  supportedVersions:
    - version: 1.34.3

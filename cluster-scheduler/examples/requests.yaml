apiVersion: clusters.openmcp.cloud/v1alpha1
kind: ClusterRequest
metadata:
  name: shop
spec:
  purpose: workload
---
apiVersion: clusters.openmcp.cloud/v1alpha1
kind: ClusterRequest
metadata:
  name: blog
spec:
  purpose: workload
---
apiVersion: clusters.openmcp.cloud/v1alpha1
kind: ClusterRequest
metadata:
  name: nightly
  labels:
    metadata.open-control-plane.io/team: qa
spec:
  purpose: ci

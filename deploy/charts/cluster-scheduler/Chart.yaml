apiVersion: v2
name: cluster-scheduler
description: Answers each ClusterRequest with a Cluster, reused or new, and says why.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"

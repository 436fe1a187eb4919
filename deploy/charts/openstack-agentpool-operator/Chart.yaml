apiVersion: v2
name: openstack-agentpool-operator
description: Makes OpenStack VMs for HyperShift Agent NodePools, and removes them when their Machines go.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"

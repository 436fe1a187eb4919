apiVersion: v2
name: nodetask-operator
description: Joins machines to a kubeadm cluster over SSH, and wipes none unless asked to.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"

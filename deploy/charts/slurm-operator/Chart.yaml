apiVersion: v2
name: slurm-operator
description: Runs Slurm clusters on Kubernetes, and drains a worker before it ever removes one.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"

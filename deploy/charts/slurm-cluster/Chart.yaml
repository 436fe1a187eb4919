apiVersion: v2
name: slurm-cluster
description: A Slurm cluster for slurm-operator, with workers, partitions, accounting, login and a home volume
type: application
version: 0.1.0
appVersion: "24.11"
kubeVersion: ">=1.30.0-0"

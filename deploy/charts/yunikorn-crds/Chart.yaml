apiVersion: v2
name: yunikorn-crds
description: Turns an Application into a YuniKorn gang, and reports what the scheduler does with it.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"

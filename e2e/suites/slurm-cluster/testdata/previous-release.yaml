# What another chart installed. The lab's operator is always there, so the pause stands for the time before it.
apiVersion: v1
kind: Secret
metadata: {name: slurm-auth-slurm}
immutable: true
stringData: {slurm.key: {{ randAlphaNum 128 }}}
---
apiVersion: v1
kind: Secret
metadata: {name: slurm-auth-jwt}
immutable: true
stringData: {jwt.key: {{ randAlphaNum 128 }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: slurm-config-extra}
data: {cgroup.conf: CgroupPlugin=disabled}
---
apiVersion: slinky.slurm.net/v1beta1
kind: Controller
metadata:
  name: slurm
  annotations: {quintet.dev/paused: "true"}
spec:
  slurmKeyRef: {name: slurm-auth-slurm, key: slurm.key}
  jwtKeyRef: {name: slurm-auth-jwt, key: jwt.key}
  configFileRefs: [name: slurm-config-extra]
  extraConf: PartitionName=all Nodes=ALL Default=YES
  slurmctld: {image: "registry.quintet.dev/slurmctld:24.11"}
  persistence: {enabled: true, accessModes: [ReadWriteOnce], resources: {requests: {storage: 4Gi}}}
---
apiVersion: slinky.slurm.net/v1beta1
kind: NodeSet
metadata:
  name: slurm-worker-old
  annotations: {quintet.dev/paused: "true"}
spec:
  controllerRef: {name: slurm, namespace: {{ .Release.Namespace }}}
  replicas: 1
  slurmd: {image: "registry.quintet.dev/slurmd:24.11", args: [], resources: {}}
  template:
    metadata:
      labels: {helm.sh/chart: previous-1.1.0}
    spec: {hostname: old-, affinity: {}, priorityClassName: "", tolerations: []}

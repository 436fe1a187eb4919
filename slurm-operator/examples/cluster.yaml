# A small Slurm cluster. Make its keys first:
#
#   kubectl create secret generic slurm-keys \
#     --from-literal=slurm.key="$(openssl rand -hex 64)" --from-literal=jwt.key="$(openssl rand -hex 64)"
apiVersion: v1
kind: ConfigMap
metadata:
  name: slurm-files
data:
  # Runs anywhere, kind included. On cgroup v2 hosts, remove this so that Slurm confines jobs.
  cgroup.conf: CgroupPlugin=disabled
---
apiVersion: slinky.slurm.net/v1beta1
kind: Controller
metadata:
  name: slurm
spec:
  slurmKeyRef: {name: slurm-keys, key: slurm.key}
  jwtKeyRef: {name: slurm-keys, key: jwt.key}
  configFileRefs:
    - name: slurm-files
  extraConf: |
    PartitionName=all Nodes=ALL Default=YES
---
apiVersion: slinky.slurm.net/v1beta1
kind: RestApi
metadata:
  name: slurm
spec:
  controllerRef: {name: slurm}
---
apiVersion: slinky.slurm.net/v1beta1
kind: NodeSet
metadata:
  name: cpu
spec:
  controllerRef: {name: slurm}
  replicas: 2
  partition:
    enabled: true

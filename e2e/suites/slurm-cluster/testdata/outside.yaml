# A slurmctld that the operator knows nothing of, on a port of its own.
apiVersion: v1
kind: ConfigMap
metadata: {name: outside}
data:
  cgroup.conf: CgroupPlugin=disabled
  slurm.conf: |
    ClusterName=site
    SlurmUser=slurm
    SlurmctldHost=outside(outside.NAMESPACE)
    SlurmctldPort=7817
    StateSaveLocation=/var/spool/slurmctld
    ProctrackType=proctrack/linuxproc
    AuthInfo=use_client_ids
    EXAMPLE_LINES
---
apiVersion: v1
kind: Service
metadata: {name: outside}
spec: {selector: {app: outside}, ports: [{port: 7817}]}
---
apiVersion: v1
kind: Pod
metadata: {name: outside, labels: {app: outside}}
spec:
  securityContext: {fsGroup: 401}
  containers:
    - name: slurmctld
      image: registry.quintet.dev/slurmctld:24.11
      volumeMounts: [{name: etc, mountPath: /etc/slurm}, {name: run, mountPath: /run}]
  volumes:
    - {name: run, emptyDir: {}}
    - {name: etc, projected: {defaultMode: 0600, sources: [configMap: {name: outside}, secret: {name: slurm-keys}]}}

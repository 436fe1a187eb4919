# What another operator made of previous-release.yaml.
apiVersion: v1
kind: ConfigMap
metadata:
  name: slurm-config
  labels: {app.kubernetes.io/name: slurmctld, app.kubernetes.io/instance: slurm}
  ownerReferences: [{apiVersion: slinky.slurm.net/v1beta1, kind: Controller, name: slurm, uid: CONTROLLER_UID, controller: true}]
data:
  slurm.conf: |
    ClusterName=NAMESPACE_slurm
    SlurmUser=slurm
    SlurmctldHost=slurm-controller-0(slurm-controller.NAMESPACE)
    StateSaveLocation=/var/spool/slurmctld/NAMESPACE_slurm
    GresTypes=gpu
    ReturnToService=2
    MaxNodeCount=1024
    AuthType=auth/slurm
    CredType=cred/slurm
    AuthInfo=use_client_ids
    AuthAltTypes=auth/jwt
    AuthAltParameters=jwt_key=/etc/slurm/jwt.key
    SelectTypeParameters=CR_Core_Memory
    SlurmctldParameters=enable_configless
    ProctrackType=proctrack/linuxproc
    TaskPlugin=task/affinity
    NodeSet=old Feature=old
    PartitionName=all Nodes=ALL Default=YES
---
apiVersion: v1
kind: Service
metadata:
  name: slurm-controller
  labels: &controller {app.kubernetes.io/name: slurmctld, app.kubernetes.io/instance: slurm}
  ownerReferences: [{apiVersion: slinky.slurm.net/v1beta1, kind: Controller, name: slurm, uid: CONTROLLER_UID, controller: true}]
spec: {selector: *controller, ports: [{name: slurmctld, port: 6817, targetPort: slurmctld}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: slurm-controller
  labels: &controller {app.kubernetes.io/name: slurmctld, app.kubernetes.io/instance: slurm}
  ownerReferences: [{apiVersion: slinky.slurm.net/v1beta1, kind: Controller, name: slurm, uid: CONTROLLER_UID, controller: true}]
spec:
  serviceName: slurm-controller
  podManagementPolicy: Parallel
  revisionHistoryLimit: 0
  selector: {matchLabels: *controller}
  volumeClaimTemplates:
    - metadata: {name: statesave}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 4Gi}}}
  template:
    metadata: {labels: *controller}
    spec:
      securityContext: {runAsUser: 401, runAsGroup: 401, fsGroup: 401}
      containers:
        - name: slurmctld
          image: registry.quintet.dev/slurmctld:24.11
          ports: [{name: slurmctld, containerPort: 6817}]
          volumeMounts:
            - {name: slurm-etc, mountPath: /etc/slurm}
            - {name: run, mountPath: /run}
            - {name: statesave, mountPath: /var/spool/slurmctld/NAMESPACE_slurm}
      volumes:
        - {name: run, emptyDir: {medium: Memory}}
        - name: slurm-etc
          projected:
            defaultMode: 0610
            sources: [configMap: {name: slurm-config}, configMap: {name: slurm-config-extra}, secret: {name: slurm-auth-slurm}, secret: {name: slurm-auth-jwt}]
---
apiVersion: v1
kind: Service
metadata:
  name: slurm-workers-slurm
  ownerReferences: [{apiVersion: slinky.slurm.net/v1beta1, kind: NodeSet, name: slurm-worker-old, uid: NODESET_UID}]
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: slurmd, slinky.slurm.net/cluster: slurm}
  ports: [{name: slurmd, port: 6818}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: slurm-workers-pdb-slurm
  ownerReferences: [{apiVersion: slinky.slurm.net/v1beta1, kind: NodeSet, name: slurm-worker-old, uid: NODESET_UID}]
spec:
  maxUnavailable: 0
  selector: {matchLabels: {nodeset.slinky.slurm.net/pod-protect: "true", slinky.slurm.net/cluster: slurm}}
---
apiVersion: v1
kind: Pod
metadata:
  name: slurm-worker-old-0
  ownerReferences: [{apiVersion: slinky.slurm.net/v1beta1, kind: NodeSet, name: slurm-worker-old, uid: NODESET_UID, controller: true}]
  labels:
    app.kubernetes.io/name: slurmd
    app.kubernetes.io/instance: slurm-worker-old
    app.kubernetes.io/component: worker
    slinky.slurm.net/cluster: slurm
    controller-revision-hash: 5d8f7c9b4
    nodeset.slinky.slurm.net/pod-name: slurm-worker-old-0
    nodeset.slinky.slurm.net/pod-index: "0"
    nodeset.slinky.slurm.net/pod-hostname: old-0
    nodeset.slinky.slurm.net/scaling-mode: StatefulSet
spec:
  hostname: old-0
  subdomain: slurm-workers-slurm
  containers:
    - name: slurmd
      image: registry.quintet.dev/slurmd:24.11
      args: [-Z, --conf-server, "slurm-controller.NAMESPACE:6817", --conf, "'Features=old'"]
      securityContext: {privileged: true}
      volumeMounts: [{name: slurm-etc, mountPath: /etc/slurm}]
  volumes:
    - {name: slurm-etc, secret: {secretName: slurm-auth-slurm, defaultMode: 0600}}

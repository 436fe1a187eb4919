# docs/slurm-cluster.md explains these values. Where a comment says "spec", any field
# of that kind's spec may be added; docs/slurm-fields.md lists them.

# Names the Controller, and starts all other names. The default is the release's name.
fullnameOverride: ""

# Images are <registry>/<daemon>:<tag>. Without a registry, the operator picks its own default.
image:
  registry: ""
  tag: ""
imagePullSecrets: []

# Each key is made at install and kept across upgrades, unless you name a Secret.
# Name both when the chart is rendered without the cluster, as by Argo CD.
keys:
  slurm: {existingSecret: "", key: slurm.key}
  jwt: {existingSecret: "", key: jwt.key}

# Confine jobs to the CPUs, memory and GPUs that they asked for. Needs cgroup v2 on the workers' Nodes.
cgroups: false

# Files for /etc/slurm by name, such as gres.conf.
configFiles: {}

# Scripts by file name. Each needs a #! line.
scripts:
  prolog: {}
  epilog: {}
  prologSlurmctld: {}
  epilogSlurmctld: {}

# The Controller's spec, such as extraConf, persistence or metrics.
controller: {}

# Workers by their name in Slurm: enabled, gpus (NVIDIA GPUs per worker) and a NodeSet's spec.
#   gpu:
#     gpus: 8
#     scalingMode: DaemonSet
#     template: {spec: {nodeSelector: {nvidia.com/gpu.present: "true"}}}
#   burst:
#     autoscaling: {minReplicas: 0, maxReplicas: 20, idleTimeout: 10m}
nodeSets:
  cpu:
    enabled: true
    replicas: 1

# Partitions by name. An empty nodeSets means all workers.
partitions:
  all:
    enabled: true
    nodeSets: []
    config: Default=YES

# enabled, and the RestApi's spec.
restApi:
  enabled: true

# enabled, and the Accounting's spec. The database is yours to run.
#   storageConfig: {host: mariadb, username: slurm, passwordKeyRef: {name: mariadb, key: password}}
accounting:
  enabled: false

# enabled, and the LoginSet's spec, such as rootSshAuthorizedKeys or service.
login:
  enabled: false

# The user directory, for logins and for workers with ssh.enabled. Give sssd.conf as text or as a Secret.
directory:
  sssdConf: ""
  existingSecret: ""
  key: sssd.conf
  # A ConfigMap of certificates, which SSSD then finds in /etc/sssd-ca.
  caConfigMap: ""
  # Run SSSD beside slurmctld and slurmdbd too. Jobs submitted with a directory user's JWT need it.
  inDaemons: true

# One volume for logins and all workers. A claim that the chart makes survives an uninstall.
home:
  enabled: false
  mountPath: /home
  existingClaim: ""
  storageClassName: ""
  accessModes: [ReadWriteMany]
  size: 10Gi

# Tokens by name, each a Token's spec without the key.
#   portal: {username: portal, lifetime: 1h}
tokens: {}

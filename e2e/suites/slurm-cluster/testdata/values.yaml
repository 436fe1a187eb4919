configFiles:
  # DaemonSet-mode workers have their Nodes' names.
  gres.conf: NodeName=quintet-worker,quintet-worker[2-3] Name=gpu File=/dev/nvidia[0-3]
scripts:
  prolog:
    mark.sh: |
      #!/bin/sh
      echo first >/tmp/prolog-$SLURM_JOB_ID
controller:
  extraConf: |
    # Lets pam_slurm_adopt find a user's jobs.
    PrologFlags=Contain
    MinJobAge=30
  metrics: {enabled: true}
nodeSets:
  cpu:
    ssh: {enabled: true}
partitions:
  all: {enabled: false}
  batch: {nodeSets: [cpu], config: Default=YES DefMemPerCPU=16}
accounting:
  enabled: true
  storageConfig: {host: mariadb, username: slurm, passwordKeyRef: {name: mariadb, key: password}}
login:
  enabled: true
# The Secret is the one in examples/ldap-login.yaml.
directory: {existingSecret: ldap, caConfigMap: ldap-ca}
# The lab's volumes are local, so this keeps the login and the worker on one Node.
home: {enabled: true, accessModes: [ReadWriteOnce], size: 1Gi}
tokens:
  portal: {username: testuser, lifetime: 90s}

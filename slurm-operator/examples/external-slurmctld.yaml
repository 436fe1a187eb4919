# Workers for a slurmctld that runs elsewhere. Hand over that cluster's two keys first:
#
#   kubectl create secret generic slurm-keys --from-file=slurm.key --from-file=jwt.key
#
# Its slurm.conf needs these lines, and it must reach the pods' addresses:
#
#   AuthType=auth/slurm
#   CredType=cred/slurm
#   AuthAltTypes=auth/jwt
#   AuthAltParameters=jwt_key=/etc/slurm/jwt.key
#   SlurmctldParameters=enable_configless
#   MaxNodeCount=1024
#   ReturnToService=2
#   SlurmdLogFile=/var/log/slurm/slurmd.log
#   NodeSet=cloud Feature=cloud
#   PartitionName=cloud Nodes=cloud
apiVersion: slinky.slurm.net/v1beta1
kind: Controller
metadata:
  name: site
spec:
  # As in that slurm.conf.
  clusterName: site
  external: true
  externalConfig: {host: slurmctld.example.com, port: 6817}
  slurmKeyRef: {name: slurm-keys, key: slurm.key}
  # With this key the operator asks Slurm whether a worker has jobs.
  jwtKeyRef: {name: slurm-keys, key: jwt.key}
---
apiVersion: slinky.slurm.net/v1beta1
kind: NodeSet
metadata:
  name: cloud
spec:
  controllerRef: {name: site}
  replicas: 1

# SSH login for the users of an LDAP directory, for the Controller in cluster.yaml.
# Put in your directory's address and base, and hand over its CA first:
#
#   kubectl create configmap ldap-ca --from-file=ca.crt
apiVersion: v1
kind: Secret
metadata:
  name: ldap
stringData:
  sssd.conf: |
    [sssd]
    services = nss, pam
    domains = site

    [domain/site]
    id_provider = ldap
    ldap_uri = ldaps://ldap.example.com
    ldap_search_base = dc=example,dc=com
    ldap_tls_cacert = /etc/sssd-ca/ca.crt
    ldap_id_use_start_tls = false
---
apiVersion: slinky.slurm.net/v1beta1
kind: LoginSet
metadata:
  name: login
spec:
  controllerRef: {name: slurm}
  sssdConfRef: {name: ldap, key: sssd.conf}
  login:
    volumeMounts:
      - {name: ca, mountPath: /etc/sssd-ca, readOnly: true}
  template:
    spec:
      volumes:
        - {name: ca, configMap: {name: ldap-ca}}
  service:
    spec: {type: NodePort}

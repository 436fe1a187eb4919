apiVersion: v1
kind: Secret
metadata: {name: mariadb}
stringData:
  # All that slurmdbd.conf gives a meaning to, and the line end that `echo` leaves.
  password: "a b#c\\d$e=\n"
---
apiVersion: v1
kind: ConfigMap
metadata: {name: site}
data:
  init.sql: |
    CREATE USER slurm IDENTIFIED BY 'a b#c\\d$e=';
    GRANT ALL ON slurm_acct_db.* TO slurm;
  slapd.conf: |
    include /etc/ldap/schema/core.schema
    include /etc/ldap/schema/cosine.schema
    include /etc/ldap/schema/nis.schema
    modulepath /usr/lib/ldap
    moduleload back_mdb
    TLSCertificateFile /tls/tls.crt
    TLSCertificateKeyFile /tls/tls.key
    database mdb
    suffix "dc=example,dc=com"
    directory /data
    access to attrs=userPassword by anonymous auth
    access to * by * read
  users.ldif: |
    dn: dc=example,dc=com
    objectClass: domain
    dc: example

    dn: cn=research,dc=example,dc=com
    objectClass: posixGroup
    cn: research
    gidNumber: 20000

    dn: uid=THE_USER,dc=example,dc=com
    objectClass: account
    objectClass: posixAccount
    uid: THE_USER
    cn: THE_USER
    uidNumber: 20001
    gidNumber: 20000
    homeDirectory: /home/THE_USER
    loginShell: /bin/bash
    userPassword: THE_PASSWORD
---
apiVersion: v1
kind: Pod
metadata: {name: workstation, labels: {app: site}}
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - {name: shell, image: SITE_IMAGE, command: [sleep, infinity]}
    - name: mariadb
      image: SITE_IMAGE
      command: [sh, -ec]
      args:
        - |
          install -d -o mysql /run/mysqld
          mariadb-install-db --no-defaults --user=mysql --datadir=/data --skip-test-db >/dev/null
          exec mariadbd --no-defaults --user=mysql --datadir=/data --skip-name-resolve --innodb-lock-wait-timeout=900 --init-file=/site/init.sql
      volumeMounts: [{name: site, mountPath: /site}, {name: database, mountPath: /data}]
    - name: slapd
      image: SITE_IMAGE
      command: [sh, -ec]
      args:
        - |
          # slapd allocates by this limit, which containerd may leave in the billions.
          ulimit -n 1024
          mkdir /data
          slapadd -f /site/slapd.conf -l /site/users.ldif
          exec slapd -f /site/slapd.conf -h ldaps:/// -d stats
      volumeMounts: [{name: site, mountPath: /site}, {name: tls, mountPath: /tls}]
  volumes:
    - {name: site, configMap: {name: site}}
    - {name: tls, secret: {secretName: ldap-tls}}
    - {name: database, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Service
metadata: {name: mariadb}
spec: {selector: {app: site}, ports: [{port: 3306}]}
---
apiVersion: v1
kind: Service
metadata: {name: ldap}
spec: {selector: {app: site}, ports: [{port: 636}]}

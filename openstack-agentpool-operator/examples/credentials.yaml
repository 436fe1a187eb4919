# From `openstack application credential create hypershift`. The role member is enough.
apiVersion: v1
kind: Secret
metadata:
  name: openstack
stringData:
  auth-url: https://keystone.invalid:5000/v3
  project-id: replace-me
  application-credential-id: replace-me
  application-credential-secret: replace-me

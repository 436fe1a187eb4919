set -eu
# SSSD refuses the group and the mode that fsGroup gives a mounted file.
install -D -m 600 /mnt/sssd/sssd.conf /etc/sssd/sssd.conf
install -d -m 700 /var/lib/sss/pipes/private
exec sssd --interactive --logger=stderr

set -eu
# SSSD refuses a file or a socket with the group that fsGroup gives them.
install -D -m 600 /mnt/sssd/sssd.conf /etc/sssd/sssd.conf
chgrp 0 /var/lib/sss/pipes
install -d -m 700 /var/lib/sss/pipes/private
exec sssd --interactive --logger=stderr

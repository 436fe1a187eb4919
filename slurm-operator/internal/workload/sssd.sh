trap 'exit 0' TERM INT
# SSSD refuses a file or a socket with the group that fsGroup gives them.
chgrp 0 /var/lib/sss/pipes
install -d -m 700 /var/lib/sss/pipes/private
# A sidecar that exits would keep Slurm's own container from starting.
while :; do
  if install -D -m 600 /mnt/sssd/sssd.conf /etc/sssd/sssd.conf; then
    sssd --interactive --logger=stderr &
    wait $!
  fi
  rm -f /var/lib/sss/pipes/nss
  sleep 10 &
  wait $!
done

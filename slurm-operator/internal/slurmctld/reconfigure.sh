trap 'exit 0' TERM INT
failing=/run/slurmctld/reconfigure-failing
applied=
failures=0
while :; do
  # The kubelet swaps this link once a whole new set of files is in place.
  current=$(readlink /etc/slurm/..data)
  if [ "$current" != "$applied" ]; then
    if output=$(scontrol reconfigure 2>&1); then
      echo "slurmctld has read the files of $current"
      applied=$current
      failures=0
      rm -f "$failing"
    else
      failures=$((failures + 1))
      # The first few only mean that slurmctld is still starting.
      if [ "$failures" -ge 5 ]; then
        echo "$output" | tee "$failing"
      fi
    fi
  fi
  sleep 2 &
  wait $!
done

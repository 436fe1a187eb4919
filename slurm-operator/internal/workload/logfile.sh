set -eu
if [ ! -p "$SOCKET" ]; then
  # The daemon may have started first and made a plain file, which it goes on writing.
  mkfifo -m 666 "$SOCKET" 2>/dev/null || follow=yes
fi
trap 'exit 0' TERM INT
if [ -n "${follow:-}" ]; then
  tail -n +1 -F "$SOCKET" &
else
  # Opened for writing too, the FIFO gives no end of file when the daemon restarts.
  cat <>"$SOCKET" &
fi
wait $!

# Connects standard input and output to a TCP port.
exec timeout 30 bash -c 'exec 3<>"/dev/tcp/$1/$2" || exit 1; cat <&3 & cat >&3; kill $!' relay "$host" "$port"

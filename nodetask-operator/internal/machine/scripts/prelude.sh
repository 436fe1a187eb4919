set -eu
export PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin:$PATH" LC_ALL=C
umask 022
state=/var/lib/quintet
# Files that start with this record how far the run got, across reboots.
mark=$state/runs/$run
lock=/run/quintet.lock
kubelet_conf=/etc/kubernetes/kubelet.conf
kubelet_cert=/var/lib/kubelet/pki/kubelet-client-current.pem

has() { command -v "$1" >/dev/null 2>&1; }

# The kubelet writes its kubeconfig before it has a certificate, so a failed join of this run can leave one.
joined() { [ -e $kubelet_conf ] && { [ -s $kubelet_cert ] || [ ! -e "$mark.join" ]; }; }

# Runs a function under the machine's lock. It prints to a file, so it finishes even if the connection does not last.
exclusively() {
	trap '' HUP PIPE
	exec 9>$lock
	flock -w 600 9 || { echo "another task holds $lock" && exit 1; }
	mkdir -p $state/runs $state/pending
	chmod 700 $state
	set +e
	(set -e && "$1") >$state/last.log 2>&1
	status=$?
	tail -c 3000 $state/last.log
	exit $status
}

record() { : >"$mark.$1" && sync "$mark.$1" $state/runs; }

start_runtime() {
	for unit in containerd crio; do
		if systemctl cat $unit >/dev/null 2>&1; then
			systemctl enable --now $unit
			return
		fi
	done
}

# Joins the machine unless it is in a cluster. Standard input has two lines in
# base64: kubeadm's configuration, which holds the token, and a discovery file.
read -r configuration
read -r discovery

join_once() {
	if joined; then return 0; fi
	private=/run/quintet-join
	trap 'rm -rf $private /etc/kubernetes/bootstrap-kubelet.conf' EXIT
	if [ -e "$mark.join" ]; then
		systemctl stop kubelet
		rm -f $kubelet_conf /etc/kubernetes/bootstrap-kubelet.conf /etc/kubernetes/pki/ca.crt
	fi
	(
		umask 077
		mkdir -p $private
		printf %s "$configuration" | base64 -d >$private/join.yaml
		printf %s "$discovery" | base64 -d >$private/discovery.conf
	)
	start_runtime
	systemctl enable kubelet
	# Only once this has passed are the files that a retry removes known to be this run's own.
	timeout 300 kubeadm join phase preflight --config $private/join.yaml
	record join
	timeout 600 kubeadm join --skip-phases preflight --config $private/join.yaml && return 0
	journalctl --unit kubelet --lines 2 --output cat --no-pager 2>/dev/null || true
	exit 1
}
exclusively join_once

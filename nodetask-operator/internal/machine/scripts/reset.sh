# Takes the machine out of whichever cluster it is in, once per run.
reset_once() {
	[ ! -e "$mark.reset" ] || return 0
	start_runtime
	timeout 600 kubeadm reset --force
	# kubeadm ends well even where it could not clean up.
	[ ! -e $kubelet_conf ] || { echo "kubeadm left $kubelet_conf" && exit 1; }
	# kubeadm leaves these, and they may name the old Node's pod range. The network's agent writes them again.
	if [ -d /etc/cni/net.d ] && [ "$was_joined" = true ]; then
		rm -rf $state/cni-before-reset
		cp -a /etc/cni/net.d $state/cni-before-reset
		rm -rf /etc/cni/net.d/*
	fi
	record reset
}
exclusively reset_once

# Installs a part of the bundle. Exit status 75 asks for it to be uploaded first.
configure_containerd() {
	[ ! -e /etc/containerd/config.toml ] || return 0
	# Without CAP_SYS_RESOURCE, as in a system container, no pod would start with a lowered OOM score.
	restricted=false
	[ $((0x$(sed -n 's/^CapBnd:[[:space:]]*//p' /proc/self/status) >> 24 & 1)) = 1 ] || restricted=true
	mkdir -p /etc/containerd
	cat >/etc/containerd/config.toml.new <<EOF
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$sandbox_image"
  restrict_oom_score_adj = $restricted
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/opt/cni/bin"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
  SystemdCgroup = true
EOF
	mv /etc/containerd/config.toml.new /etc/containerd/config.toml
}

configure_kernel() {
	mkdir -p /etc/modules-load.d /etc/sysctl.d
	printf 'overlay\nbr_netfilter\n' >/etc/modules-load.d/quintet.conf
	echo 'net.ipv4.ip_forward = 1' >/etc/sysctl.d/90-quintet.conf
	# A kernel may have them built in.
	modprobe -a overlay br_netfilter 2>/dev/null || true
	[ "$(cat /proc/sys/net/ipv4/ip_forward)" = 1 ] || echo 1 >/proc/sys/net/ipv4/ip_forward
}

install_part() {
	file=$state/uploads/$part.tar.gz
	echo "$checksum  $file" | sha256sum -c >/dev/null 2>&1 || exit 75
	# While this file exists the part counts as missing, however much of it is there.
	: >"$state/pending/$part"
	if [ "$part" = images ]; then
		start_runtime
		gzip -dc "$file" | timeout 900 ctr --namespace k8s.io images import -
	else
		tar -xzf "$file" --no-same-owner -C /
	fi
	case $part in
	runc) runc --version ;;
	iptables) iptables --version ;;
	kubeadm) kubeadm version ;;
	containerd) containerd --version; configure_containerd; systemctl daemon-reload ;;
	kubelet) kubelet --version; configure_kernel; systemctl daemon-reload ;;
	esac
	rm "$state/pending/$part" "$file"
}
exclusively install_part

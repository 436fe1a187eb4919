# Changes nothing. It first waits for a script that an earlier connection left running.
[ ! -e $lock ] || flock -w 600 $lock true || { echo "another script holds $lock" && exit 1; }

fact() { printf 'quintet %s %s\n' "$1" "${2:-}"; }
certificates() { sed -n '/^-----BEGIN CERTIFICATE/,/^-----END CERTIFICATE/p' "$1" 2>/dev/null | base64 | tr -d '\n'; }

fact machine-id "$(cat /etc/machine-id 2>/dev/null)"
fact architecture "$(uname -m)"
[ -d /run/systemd/system ] || fact lacks-tool systemd
for tool in flock tar gzip sha256sum timeout; do has $tool || fact lacks-tool $tool; done

if ! has crio && ! has cri-dockerd; then
	has containerd || fact lacks containerd
	has runc || has crun || fact lacks runc
	if has ctr || ! has containerd; then fact takes-images; fi
	timeout 30 ctr --connect-timeout 5s --namespace k8s.io images list --quiet 2>/dev/null | grep -v sha256: | head -n 500 |
		while read -r image; do fact image "$image"; done
fi
has iptables || fact lacks iptables
# Debian's containerd has its plugins in the second place.
[ -e /opt/cni/bin/loopback ] || { has containerd && [ -e /usr/lib/cni/loopback ]; } || fact lacks cni
for program in kubelet kubeadm; do has $program || fact lacks $program; done
for part in $state/pending/*; do [ ! -e "$part" ] || fact lacks "${part##*/}"; done
fact kubelet-version "$(kubelet --version 2>/dev/null | cut -d' ' -f2)"
fact kubeadm-version "$(kubeadm version --output short 2>/dev/null)"

if [ -e /etc/kubernetes/manifests/kube-apiserver.yaml ] || [ -e /etc/kubernetes/manifests/etcd.yaml ]; then fact control-plane; fi
if joined; then
	fact joined
	fact ca "$(certificates /etc/kubernetes/pki/ca.crt)"
	fact certificate "$(certificates $kubelet_cert)"
fi
[ ! -e "$mark.reset" ] || fact was-reset
fact time "$(date +%s)"

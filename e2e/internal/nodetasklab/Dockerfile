ARG BASE
ARG BUNDLE
FROM ${BUNDLE} AS bundle

# Only systemd, sshd and sudo, with what kind does to let a container pass for a machine.
# The entrypoint's network steps go because they need iptables.
FROM ${BASE} AS bare
COPY kind/usr/local/bin/entrypoint /usr/local/bin/
COPY kind/kind/ /kind/
COPY kind/etc/default/kubelet /etc/default/
COPY kind/etc/systemd/system/kubelet.slice /etc/systemd/system/
COPY kind/etc/systemd/system/kubelet.service.d/11-kind.conf /etc/systemd/system/kubelet.service.d/
RUN chmod 755 /usr/local/bin/entrypoint /kind /kind/bin /kind/bin/* \
    && sed -i -e '/^select_iptables$/d' -e '/^enable_network_magic$/d' /usr/local/bin/entrypoint \
    && printf '[Service]\nSlice=kubelet.slice\n' >/etc/systemd/system/kubelet.service.d/12-slice.conf \
    && rm -f /etc/systemd/system/*.wants/* /lib/systemd/system/multi-user.target.wants/* \
        /lib/systemd/system/local-fs.target.wants/* /lib/systemd/system/basic.target.wants/* \
        /lib/systemd/system/sysinit.target.wants/systemd-tmpfiles-setup.service /etc/ssh/ssh_host_* \
    && echo ReadKMsg=no >>/etc/systemd/journald.conf \
    && systemctl mask systemd-binfmt systemd-sysctl systemd-modules-load \
    && useradd --create-home --groups sudo admin \
    && : >/etc/machine-id
ENV container=docker
STOPSIGNAL SIGRTMIN+3
ENTRYPOINT ["/usr/local/bin/entrypoint", "/sbin/init"]

FROM ${BASE} AS unpacked
COPY --from=bundle /bundle/ /bundle/
RUN mkdir /unpacked && cd /bundle/* \
    && for part in containerd runc iptables cni kubelet kubeadm; do tar -xzf $part.tar.gz -C /unpacked; done \
    && cp images.tar.gz /unpacked/

# As an administrator would hand it over: hardened sshd, a runtime, the kubelet and kubeadm.
FROM bare AS prepared
COPY --from=unpacked /unpacked/ /
COPY kind/etc/containerd/config.toml /etc/containerd/
RUN sed -i -e '/base_runtime_spec/d' -e 's/restrict_oom_score_adj = false/restrict_oom_score_adj = true/' /etc/containerd/config.toml \
    && sed -i "s|sandbox_image = .*|sandbox_image = \"$(kubeadm config images list --kubernetes-version "$(kubeadm version -o short)" | grep /pause:)\"|" /etc/containerd/config.toml \
    && printf 'AllowTcpForwarding no\nPermitRootLogin no\n' >/etc/ssh/sshd_config.d/hardened.conf \
    && ln -s /opt/cni/bin /usr/lib/cni \
    && systemctl enable containerd kubelet

ARG BASE
FROM ${BASE}
ARG VERSION
COPY kubelet kubeadm kubectl /usr/bin/
COPY everywhere.tar control-plane.tar pause /kind/images/
COPY kind/ /
COPY ours/ /

# Only what a node needs starts, and nothing that would change the host's kernel settings.
# The limits and OOM scores go because raising them takes CAP_SYS_RESOURCE, which a host may lack.
RUN chmod 755 /usr/local/bin/* /kind /kind/bin /kind/bin/* \
    && printf %s "${VERSION}" >/kind/version \
    && mkdir -p /etc/kubernetes/manifests /opt/cni \
    && ln -s /usr/lib/cni /opt/cni/bin \
    && ln -s /usr/bin/containerd /usr/local/bin/containerd \
    && rm -f /etc/systemd/system/*.wants/* /lib/systemd/system/multi-user.target.wants/* \
        /lib/systemd/system/local-fs.target.wants/* /lib/systemd/system/basic.target.wants/* \
        /lib/systemd/system/sysinit.target.wants/systemd-tmpfiles-setup.service \
    && echo ReadKMsg=no >>/etc/systemd/journald.conf \
    && sed -i -e '/^Limit/d' -e '/^OOMScoreAdjust/d' /etc/systemd/system/containerd.service \
    && sed -i -e '/base_runtime_spec/d' -e 's/restrict_oom_score_adj = false/restrict_oom_score_adj = true/' \
        -e "s|sandbox_image = .*|sandbox_image = \"$(cat /kind/images/pause)\"|" /etc/containerd/config.toml \
    && systemctl enable containerd kubelet undo-mount-hacks import-images \
    && systemctl mask systemd-binfmt systemd-sysctl \
    && : >/etc/machine-id

ENV container=docker
STOPSIGNAL SIGRTMIN+3
ENTRYPOINT ["/usr/local/bin/entrypoint", "/sbin/init"]

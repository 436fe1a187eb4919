# Five images on one base, so that a node stores Slurm once. Pick one with --target.
ARG BASE=debian:trixie-slim
FROM ${BASE} AS base
COPY packages.txt /usr/local/share/
# A base that already has the packages needs no network.
RUN packages=$(cat /usr/local/share/packages.txt) \
    && { dpkg --status $packages >/dev/null 2>&1 \
        || { apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $packages; }; } \
    && rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_* /etc/munge/munge.key /etc/slurm/* \
    && groupmod --gid 401 slurm && usermod --uid 401 --gid 401 slurm \
    && install -d -o slurm -g slurm /var/spool/slurmctld /var/log/slurm \
    && install -d /var/spool/slurmd && install -d -m 700 /root/.ssh
COPY files/ /

FROM base AS slurmctld
USER 401:401
ENTRYPOINT ["tini", "--", "start-slurmctld"]

FROM base AS slurmdbd
USER 401:401
ENTRYPOINT ["tini", "--", "slurmdbd", "-D"]

FROM base AS slurmrestd
USER 65534:65534
ENTRYPOINT ["tini", "--", "slurmrestd"]

FROM base AS slurmd
# Users may log in only where they have a job. Root may anywhere.
RUN echo 'account required pam_slurm_adopt.so' >>/etc/pam.d/sshd
ENTRYPOINT ["tini", "--", "start-slurmd"]

FROM base AS login
RUN echo 'session optional pam_mkhomedir.so umask=0077' >>/etc/pam.d/sshd
ENTRYPOINT ["tini", "--", "start-login"]

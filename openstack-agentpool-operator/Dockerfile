# make build && docker build --file openstack-agentpool-operator/Dockerfile bin
ARG BASE=gcr.io/distroless/static:nonroot
FROM ${BASE}
COPY openstack-agentpool-operator /openstack-agentpool-operator
USER 65532:65532
ENTRYPOINT ["/openstack-agentpool-operator"]

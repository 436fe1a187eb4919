# make build && docker build --file slurm-operator/Dockerfile bin
ARG BASE=gcr.io/distroless/static:nonroot
FROM ${BASE}
COPY slurm-operator /slurm-operator
USER 65532:65532
ENTRYPOINT ["/slurm-operator"]

# make build && docker build --file nodetask-operator/Dockerfile bin
ARG BASE=gcr.io/distroless/static:nonroot
FROM ${BASE}
COPY nodetask-operator /nodetask-operator
USER 65532:65532
ENTRYPOINT ["/nodetask-operator"]

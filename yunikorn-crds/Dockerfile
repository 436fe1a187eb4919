# make build && docker build --file yunikorn-crds/Dockerfile bin
ARG BASE=gcr.io/distroless/static:nonroot
FROM ${BASE}
COPY yunikorn-crds /yunikorn-crds
USER 65532:65532
ENTRYPOINT ["/yunikorn-crds"]

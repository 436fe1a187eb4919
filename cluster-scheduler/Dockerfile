# make build && docker build --file cluster-scheduler/Dockerfile bin
ARG BASE=gcr.io/distroless/static:nonroot
FROM ${BASE}
COPY cluster-scheduler /cluster-scheduler
USER 65532:65532
ENTRYPOINT ["/cluster-scheduler"]

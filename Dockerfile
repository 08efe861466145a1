# Runs `kerf -p` as a batch job: see docs/automation.md, and docs/engines.md for Kubernetes.
ARG BUILDER=golang:1.26
# Choose a base that has the project's own toolchain, and git for Kubernetes.
ARG BASE=python:slim

FROM $BUILDER AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w" -o /out/ ./cmd/kerf ./deploy/kubernetes/kerf-batch

FROM $BASE
COPY --from=build /out/ /usr/local/bin/
# Any user may run it. Mount a volume at /state to resume or undo in a later container.
RUN mkdir -m 1777 /state
ENV HOME=/state XDG_STATE_HOME=/state
WORKDIR /workspace
ENTRYPOINT ["kerf", "-p"]

# Runs `kerf -p` as a batch job: see docs/automation.md.
ARG BUILDER=golang:1.26
# Choose a base that has the project's own toolchain.
ARG BASE=python:slim

FROM $BUILDER AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w" -o /kerf ./cmd/kerf

FROM $BASE
COPY --from=build /kerf /usr/local/bin/kerf
# Any user may run it. Mount a volume at /state to resume or undo in a later container.
RUN mkdir -m 1777 /state
ENV HOME=/state XDG_STATE_HOME=/state
WORKDIR /workspace
ENTRYPOINT ["kerf", "-p"]

# docker build --target extproc  --tag shieldmesh/extproc:0.1.0 .
# docker build --target operator --tag shieldmesh/operator:0.1.0 .

ARG BUILD_IMAGE=docker.io/library/golang:1.26
ARG BASE_IMAGE=gcr.io/distroless/static-debian12:nonroot

FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS build
WORKDIR /src
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
# The official image forbids fetching the newer toolchain that go.mod may ask for.
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/shieldmesh/shieldmesh/internal/version.Version=$VERSION" \
    -o /out/ ./cmd/extproc ./cmd/operator

FROM $BASE_IMAGE AS base
COPY LICENSE /LICENSE
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532

FROM base AS operator
COPY --from=build /out/operator /operator
ENTRYPOINT ["/operator"]

FROM base AS extproc
COPY --from=build /out/extproc /extproc
ENTRYPOINT ["/extproc"]

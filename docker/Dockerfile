# From the repository's root: docker build -f docker/Dockerfile -t sluis .
FROM --platform=$BUILDPLATFORM node:22-bookworm-slim AS pages
WORKDIR /src/web
COPY web/package.json web/package-lock.json ./
RUN npm ci --no-audit --no-fund
COPY web/ ./
RUN npm run build && rm -r node_modules

FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . ./
COPY --from=pages /src/web/ web/
ARG TARGETARCH
ARG VERSION=unknown
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/sluis ./cmd/sluis \
 && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/sluis /sluis
# A volume mounted here for SLUIS_STORAGE_DIR takes over this owner.
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV SLUIS_LISTEN=:8080
EXPOSE 8080
ENTRYPOINT ["/sluis"]
CMD ["serve"]

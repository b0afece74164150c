FROM --platform=$BUILDPLATFORM node:22-slim AS web
WORKDIR /src
COPY . .
RUN npm ci --no-audit --no-fund && npm run build && rm -rf node_modules

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY --from=web /src .
ARG TARGETOS TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X github.com/roomlog/roomlog/server/cli.version=$VERSION" -o /out/roomlog . \
 && mkdir -p /out/data /out/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/LICENSE /src/NOTICE /
COPY --from=build /out/roomlog /usr/local/bin/roomlog
COPY --from=build --chown=65532:65532 /out/data /data
COPY --from=build --chown=65532:65532 /out/tmp /tmp
USER 65532:65532
ENV PATH=/usr/local/bin ROOMLOG_LISTEN=0.0.0.0:8080 ROOMLOG_DATA=/data
EXPOSE 8080
ENTRYPOINT ["roomlog"]
CMD ["serve"]

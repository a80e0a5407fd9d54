# Build from the repository's root:  docker build -f deploy/Dockerfile -t portolan .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags="-s -w" -o /portolan ./cmd/portolan

# This base has the shell that hooks need.
FROM debian:stable-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --home-dir /catalog --no-create-home portolan \
 && install --directory --owner portolan --group portolan /catalog
COPY --from=build /portolan /usr/local/bin/portolan
USER 10001
WORKDIR /catalog
VOLUME /catalog
EXPOSE 19120
ENTRYPOINT ["portolan"]
CMD ["serve", "--listen", ":19120", "--token-file", "/etc/portolan/tokens"]

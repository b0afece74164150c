# Only nginx is published, and only on loopback. The passwords below are for trying it out.
name: roomlog

x-s3-credentials: &s3-credentials
  AWS_ACCESS_KEY_ID: roomlog
  AWS_SECRET_ACCESS_KEY: roomlog-example

x-node: &node
  build: ../..
  read_only: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    <<: *s3-credentials
    AWS_EC2_METADATA_DISABLED: "true"
    ROOMLOG_META: postgres://roomlog:roomlog-example@postgres/roomlog?sslmode=disable
    ROOMLOG_STORE: s3://roomlog?endpoint=http://s3:8333
    ROOMLOG_WAL: ${ROOMLOG_WAL:-store}
    ROOMLOG_JWT_SECRET: ${ROOMLOG_JWT_SECRET:?set it to the output of openssl rand -hex 32}
  depends_on:
    postgres: { condition: service_healthy }
    s3: { condition: service_healthy }

services:
  node1: *node
  node2: *node
  node3: *node

  nginx:
    image: nginx:1.28-alpine
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    depends_on:
      # nginx looks the nodes' addresses up only when it starts.
      node1: { condition: service_started, restart: true }
      node2: { condition: service_started, restart: true }
      node3: { condition: service_started, restart: true }

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: roomlog
      POSTGRES_PASSWORD: roomlog-example
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username roomlog
      interval: 2s
      retries: 30

  s3:
    image: chrislusf/seaweedfs:4.18
    command: >-
      server -s3 -ip=127.0.0.1 -ip.bind=0.0.0.0 -volume.max=100 -master.peers=none
      -master.telemetry=false -master.volumePreallocate=false
    environment: *s3-credentials
    volumes: ["s3:/data"]
    healthcheck:
      # Roomlog never creates a bucket, so this does.
      test: >-
        wget -q -O /dev/null http://127.0.0.1:8333/healthz &&
        { echo s3.bucket.list | weed shell | grep -q roomlog ||
        { echo s3.bucket.create -name roomlog | weed shell; false; }; }
      interval: 5s
      retries: 30

volumes:
  postgres:
  s3:

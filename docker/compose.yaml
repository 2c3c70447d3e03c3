# Two gateways behind nginx, with PostgreSQL and S3. Run ./init once, then: docker compose up --build
name: sluis

x-gateway: &gateway
  build: {context: .., dockerfile: docker/Dockerfile}
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  stop_grace_period: 30s
  depends_on:
    postgres: {condition: service_healthy}
    s3: {condition: service_started}
  volumes:
    - ../packaging/sluis.yaml:/sluis.yaml:ro
  environment:
    SLUIS_PUBLIC_URL: ${SLUIS_PUBLIC_URL:-https://localhost:8443}
    SLUIS_METRICS_LISTEN: ":9090"
    SLUIS_CONFIG: /sluis.yaml
    SLUIS_SECRET: ${SLUIS_SECRET:?run ./init first}
    ADMIN_SECRET: ${ADMIN_SECRET:?run ./init first}
    SLUIS_DATABASE_URL: postgres://sluis:${POSTGRES_PASSWORD:?run ./init first}@postgres/sluis?sslmode=disable
    SLUIS_S3_ENDPOINT: http://s3:7070
    SLUIS_S3_BUCKET: sluis
    AWS_REGION: us-east-1
    AWS_ACCESS_KEY_ID: sluis
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?run ./init first}

services:
  nginx:
    image: nginx:1.28
    restart: unless-stopped
    ports: ["${PUBLISH:-127.0.0.1:8443}:443"]
    depends_on:
      # nginx looks the names up once, at its start.
      sluis-1: {condition: service_started, restart: true}
      sluis-2: {condition: service_started, restart: true}
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
      - ./tls:/etc/nginx/tls:ro

  sluis-1: *gateway
  sluis-2: *gateway

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: sluis
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sluis]
      interval: 2s
      retries: 30
    volumes:
      - database:/var/lib/postgresql/data

  s3:
    image: versity/versitygw:v1.8.0
    restart: unless-stopped
    # Without --sidecar, the list of a large file's parts does not fit in ext4's extended attributes.
    command: [--port, ":7070", --keep-alive, --quiet, posix, --sidecar, /metadata, /buckets]
    environment:
      ROOT_ACCESS_KEY_ID: sluis
      ROOT_SECRET_ACCESS_KEY: ${S3_SECRET}
    volumes:
      - files:/buckets/sluis # to versitygw, a folder is a bucket
      - metadata:/metadata

volumes:
  database:
  files:
  metadata:

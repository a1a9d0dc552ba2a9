# Mottle with a Redis and an S3 store of its own, on one machine. Run make-secrets.sh first.
name: mottle

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]

x-mottle: &mottle
  <<: *confined
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open("http://127.0.0.1:9090/readyz")
    interval: 10s
    timeout: 5s
    start_period: 2m

x-settings: &settings
  MOTTLE_REDIS_URL: redis://:${REDIS_PASSWORD:?run make-secrets.sh}@redis:6379/0
  MOTTLE_S3_ENDPOINT: http://s3:9000
  MOTTLE_S3_BUCKET: mottle
  MOTTLE_S3_ACCESS_KEY: mottle
  MOTTLE_S3_SECRET_KEY: ${S3_PASSWORD:?run make-secrets.sh}
  MOTTLE_MONITOR_LISTEN: 0.0.0.0:9090

services:
  gateway:
    <<: *mottle
    command: [serve]
    environment:
      <<: *settings
      MOTTLE_LISTEN: 0.0.0.0:50051
      MOTTLE_TOKEN: ${MOTTLE_TOKEN:?run make-secrets.sh}
      MOTTLE_TLS_CERT: /run/secrets/tls.crt
      MOTTLE_TLS_KEY: /run/secrets/tls.key
    secrets: [tls.crt, tls.key]
    ports: ["127.0.0.1:50051:50051"]
    expose: ["9090"]

  worker:
    <<: *mottle
    command: [worker]
    environment: *settings
    expose: ["9090"]
    stop_grace_period: 30s

  redis:
    <<: *confined
    image: redis:8.8-alpine
    user: redis
    entrypoint: [redis-server]
    command: [--bind, 0.0.0.0, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD}"]
    expose: ["6379"]

  s3:
    <<: *confined
    image: pgsty/silo:RELEASE.2026-11-12T00-00-00Z
    command: [server, /data, --address, "0.0.0.0:9000", --certs-dir, /tmp/certs]
    environment:
      MINIO_ROOT_USER: mottle
      MINIO_ROOT_PASSWORD: ${S3_PASSWORD}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    volumes: ["store:/data"]
    expose: ["9000"]

secrets:
  tls.crt: {file: tls/tls.crt}
  tls.key: {file: tls/tls.key}

volumes:
  store:

#!/bin/sh
# Make the passwords and the certificate that compose.yaml needs. Those that exist are kept.
set -eu
cd "$(dirname "$0")"
umask 077

if [ ! -e tls/tls.crt ]; then
  mkdir -p tls
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 3650 \
    -subj /CN=mottle -addext subjectAltName=DNS:localhost,DNS:gateway,IP:127.0.0.1 \
    -keyout tls/tls.key -out tls/tls.crt
  # The container's user must read both. The folder keeps this machine's other users out.
  chmod 644 tls/tls.key tls/tls.crt
fi

if [ ! -e .env ]; then
  for name in MOTTLE_TOKEN REDIS_PASSWORD S3_PASSWORD; do
    echo "$name=$(openssl rand -hex 24)"
  done > .env
fi

# A team's server: TLS, two web processes, a worker, PostgreSQL and Redis.
# docs/deployment.md shows how to write the four variables into deploy/.env.
name: rembric-team

x-rembric: &rembric
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  init: true
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    REMBRIC_ADMIN_TOKEN: ${REMBRIC_ADMIN_TOKEN:?}
    REMBRIC_BROKER_URL: redis://redis:6379/0
    REMBRIC_DATABASE_URL: postgresql://rembric:${POSTGRES_PASSWORD:?}@postgres/rembric
    REMBRIC_LOG_FORMAT: json
    REMBRIC_PUBLIC_URL: https://${REMBRIC_DOMAIN:?}
    REMBRIC_SESSION_SECRET: ${REMBRIC_SESSION_SECRET:?}
    REMBRIC_TRUSTED_PROXY_HOPS: "1"
    # Single sign-on. Each is passed on if it is set.
    REMBRIC_OIDC_CLIENT_ID:
    REMBRIC_OIDC_CLIENT_SECRET:
    REMBRIC_OIDC_DEFAULT_ROLE:
    REMBRIC_OIDC_DOMAINS:
    REMBRIC_OIDC_GROUPS:
    REMBRIC_OIDC_GROUPS_CLAIM:
    REMBRIC_OIDC_ISSUER:
    REMBRIC_OIDC_NAME:
    REMBRIC_OIDC_SCOPES:
    REMBRIC_PASSWORDS:
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  web:
    <<: *rembric
    command: [serve, --workers, "2"]

  worker:
    <<: *rembric
    command: [worker]
    healthcheck:
      disable: true

  proxy:
    image: caddy:2
    restart: unless-stopped
    environment:
      REMBRIC_DOMAIN: ${REMBRIC_DOMAIN:?}
      REMBRIC_UPSTREAM: web:8787
    ports:
      - "80:80"
      - "443:443"
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

  postgres:
    # No later than the image's pg_dump, which is Debian's.
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: rembric
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rembric]
      interval: 5s
      retries: 24
    volumes:
      - postgres:/var/lib/postgresql/data

  redis:
    # It holds only wake-ups and counters, so it saves nothing.
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --maxmemory, 128mb, --maxmemory-policy, allkeys-lru]

volumes:
  certificates:
  data:
  postgres:

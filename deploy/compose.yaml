# One container, on SQLite, reachable from this machine only.
name: rembric

services:
  rembric:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: rembric
    pull_policy: build
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      REMBRIC_ADMIN_TOKEN: ${REMBRIC_ADMIN_TOKEN:-}
      # Inside the container the server listens on every address, and would accept every name.
      REMBRIC_MCP_ALLOWED_HOSTS: 127.0.0.1:8787,localhost:8787
    ports:
      - 127.0.0.1:8787:8787
    volumes:
      - data:/data

volumes:
  data:

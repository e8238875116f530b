# A server and one agent. docs/farm.md explains this file, and the `postgres` profile.
name: patchbench

x-server: &server
  build:
    context: .
    dockerfile: scripts/deploy/Dockerfile
    target: server
  environment:
    PATCHBENCH_DATABASE_URL: ${PATCHBENCH_DATABASE_URL:-}
    PATCHBENCH_ADMIN_TOKEN: ${PATCHBENCH_ADMIN_TOKEN:-}

services:
  server:
    <<: *server
    command: [server, serve, --listen, "0.0.0.0:8080", --name, compose, --log-format, json]
    ports: ["${PATCHBENCH_PUBLISH:-127.0.0.1:8080}:8080"]
    volumes: ["data:/var/lib/patchbench"]
    networks: [farm, database]
    depends_on:
      postgres: { condition: service_healthy, required: false }
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/healthz"]
      interval: 5s
    restart: unless-stopped

  # Gives the agent a token of its own role, so that it never holds the admin's.
  agent-token:
    <<: *server
    command:
      - sh
      - -c
      - |
        test -s /run/patchbench/token && server token list | grep -q '^compose-agent ' && exit
        server token revoke compose-agent 2>/dev/null
        umask 077
        server token create compose-agent --role agent >/run/patchbench/token
    volumes: ["data:/var/lib/patchbench", "token:/run/patchbench"]
    networks: [database]
    depends_on:
      server: { condition: service_healthy }

  agent:
    build:
      context: .
      dockerfile: scripts/deploy/Dockerfile
      target: agent
    command:
      - sh
      - -c
      - PATCHBENCH_TOKEN=$$(cat /run/patchbench/token) exec agent work --server http://server:8080 --cache-limit 20G
    hostname: ${PATCHBENCH_AGENT_NAME:-compose}
    init: true
    # With these it pins the processes of its nodes, which run as another user, and reads their counters.
    cap_add: [SYS_NICE, SYS_PTRACE]
    shm_size: 2gb
    volumes: ["cache:/var/cache/patchbench", "token:/run/patchbench:ro"]
    networks: [farm]
    depends_on:
      agent-token: { condition: service_completed_successfully }
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    profiles: [postgres]
    image: postgres:18
    environment:
      POSTGRES_USER: patchbench
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql"]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, patchbench]
      interval: 5s
    restart: unless-stopped

# The agent runs other people's code, so it has no way to the database.
networks:
  farm:
  database:

volumes:
  data:
  token:
  cache:
  postgres:

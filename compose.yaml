# One bot on SQLite: docker compose up -d
# Replicas on PostgreSQL: the `replicas` profile, with the lines for .env in docs/guides/production.md.
name: threadling

services:
  # One service for both, so that a bot on SQLite never answers beside the replicas.
  bot:
    build: .
    # Docker takes any `kill -s` as a manual stop, and would not restart the bot. To reload:
    # docker compose exec bot sh -c 'kill -HUP 1'
    restart: unless-stopped
    env_file: .env
    environment:
      DATA_DIR: /data
      HOST: 0.0.0.0
      PORT: "8790"
    volumes:
      - data:/data # shared by all replicas
      - ./agent:/agent:ro # agent.json, AGENTS.md and any NODE_EXTRA_CA_CERTS file; empty for the built-in agent
    ports:
      - 127.0.0.1:${HOST_PORTS:-8790}:8790
    deploy:
      replicas: ${REPLICAS:-1}
    depends_on:
      postgres:
        condition: service_healthy
        required: false
    # Running tools get 20 s to finish.
    stop_grace_period: 30s
    # Chromium's sandbox needs user namespaces, which Docker's system call filter allows only with these two.
    # The bot is not root and can gain no privilege, so it holds neither capability itself.
    cap_drop: [ALL]
    cap_add: [SYS_ADMIN, SYS_CHROOT]
    security_opt: ["no-new-privileges:true"]

  postgres:
    profiles: [replicas]
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: threadling
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-} # it refuses to start without one
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, threadling]
      interval: 5s
      retries: 12

volumes:
  data:
  postgres:

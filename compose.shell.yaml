# For the `shell` server: docker compose -f compose.yaml -f compose.shell.yaml up -d
# Bubblewrap mounts a root and a /proc of its own, which Docker's default profiles forbid. See docs/shell.md.
services:
  bot:
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined

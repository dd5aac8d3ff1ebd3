# For the `shell` server: docker compose -f compose.yaml -f compose.shell.yaml up -d
# Bubblewrap mounts a root and a /proc of its own, which Docker's default profiles forbid. See docs/reference/tools.md.
# An Ubuntu 24.04 host also needs kernel.apparmor_restrict_unprivileged_userns=0, which apparmor=unconfined does not lift.
services:
  bot:
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined

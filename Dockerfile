FROM node:26-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src src
COPY scripts/assets.ts scripts/browser-tools.ts scripts/bundle.ts scripts/
RUN npm run build && npm prune --omit=dev --ignore-scripts && chmod +x dist/cli/main.js

FROM node:26-bookworm-slim
# Chromium's security updates replace each version within weeks, so none is pinned.
# hadolint ignore=DL3008
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap fonts-wqy-microhei ca-certificates chromium curl fonts-liberation fonts-noto-color-emoji git python3 tini \
 && rm -rf /var/lib/apt/lists/*
COPY package.json agent.schema.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
# The second program is for hosts that cannot grant Chromium its sandbox: see docs/reference/operation.md.
RUN ln -s /app/dist/cli/main.js /usr/local/bin/threadling \
 && printf '#!/bin/sh\nexec chromium --no-sandbox "$@"\n' > /usr/local/bin/chromium-no-sandbox \
 && chmod +x /usr/local/bin/chromium-no-sandbox \
 && install -d -o node -g node -m 700 /data

# The user "node", by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /agent
ENV NODE_ENV=production DATA_DIR=/data HOST=0.0.0.0 PORT=8790
VOLUME /data
EXPOSE 8790
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PORT}/healthz`).then((r) => process.exit(r.ok ? 0 : 1), () => process.exit(1))"]
# tini passes signals on, and reaps the processes that a browser leaves behind.
ENTRYPOINT ["tini", "--", "threadling"]
CMD ["run"]

# A worker. Build it from the top of a clone: docker build -f deploy/Dockerfile -t holdout-worker .
# Tasks that name no image run on this image's own system, so add the toolchains that they need.
ARG BASE=node:22-bookworm-slim
FROM $BASE

RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap slirp4netns docker.io git curl ca-certificates python3-pip \
  && rm -rf /var/lib/apt/lists/*

# Not in /opt or /usr, which sandboxes see.
WORKDIR /holdout
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts && npm run cluster && npm cache clean --force

# An overlay cannot be written on the container's own overlay.
ENV HOLDOUT_CACHE=/cache
VOLUME /cache
WORKDIR /settings
ENTRYPOINT ["node", "/holdout/dist/cli/main.js"]
CMD ["worker"]

# shellcheck shell=bash
# Sourced, as root on Debian. Installs Docker and Podman, starts an engine of its own and gives both a base image.
# No image registry is needed: the image is made with debootstrap.

STATE=${HOLDOUT_CI_STATE:-/var/tmp/holdout-ci}
IMAGE=debian:bookworm-slim

install_engines() {
  mkdir -p "$STATE"
  apt-get install -y -qq --no-install-recommends docker.io podman iptables iproute2 debootstrap >/dev/null
  if ! docker compose version >/dev/null 2>&1 && ! command -v docker-compose >/dev/null; then
    [ -x "$STATE/compose/bin/docker-compose" ] || micromamba create -q -y -p "$STATE/compose" -c conda-forge docker-compose
    mkdir -p "$STATE/bin"
    ln -sf "$STATE/compose/bin/docker-compose" "$STATE/bin/"
    export PATH=$PATH:$STATE/bin
  fi
  [ -f "$STATE/base.tar" ] && return
  local mirror
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -1)
  rm -rf "$STATE/base"
  debootstrap --variant=minbase bookworm "$STATE/base" "$mirror" >/dev/null
  tar -C "$STATE/base" --exclude='./var/cache/apt/archives/*.deb' --exclude='./var/lib/apt/lists/*' -cf "$STATE/base.part" .
  mv "$STATE/base.part" "$STATE/base.tar"
  rm -rf "$STATE/base"
}

start_engines() {
  export DOCKER_HOST=unix://$STATE/docker.sock
  echo "{\"deprecated-key-path\": \"$STATE/key.json\"}" >"$STATE/daemon.json"
  rm -rf "$STATE/run" "$STATE/docker.pid"
  # In a network namespace of its own, its bridges and firewall rules leave the machine's alone.
  unshare --mount --net --propagation slave sh -c 'ip link set lo up && exec "$@"' sh \
    dockerd --config-file "$STATE/daemon.json" --data-root "$STATE/data" --exec-root "$STATE/run" \
    --pidfile "$STATE/docker.pid" --host "$DOCKER_HOST" --cgroup-parent /holdout-ci </dev/null >"$STATE/docker.log" 2>&1 &
  DOCKER_PID=$!
  for _ in $(seq 120); do docker info >/dev/null 2>&1 && break || sleep 0.5; done
  docker info >/dev/null || { tail -20 "$STATE/docker.log"; return 1; }

  # Podman's default limits are above what a container on this kind of machine may be given.
  export CONTAINERS_CONF=$STATE/containers.conf
  printf '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]\n[engine]\ncgroup_manager = "cgroupfs"\n' >"$CONTAINERS_CONF"
  for engine in docker podman; do
    $engine image inspect $IMAGE >/dev/null 2>&1 || $engine import --change 'CMD ["bash"]' "$STATE/base.tar" $IMAGE >/dev/null
  done
}

stop_engines() {
  kill "$DOCKER_PID" && wait "$DOCKER_PID" || true
}

# shellcheck shell=bash
# Sourced after engines.sh. Makes the images that need Debian's packages. These are installed outside the engine, which
# has no route out.

BROWSER_IMAGE=holdout-test-browser
DATABASES_IMAGE=holdout-test-databases

# unpack_packages ROOT PACKAGE... They are not configured, which takes a fraction of the time.
unpack_packages() {
  local root=$1
  shift
  tar -C "$root" -xf "$STATE/base.tar"
  mkdir -p "$root/debs/partial"
  apt-get -qq -o Dir::State::status="$root/var/lib/dpkg/status" -o Dir::Cache::archives="$root/debs" \
    install -y --download-only --no-install-recommends "$@" >/dev/null
  for deb in "$root"/debs/*.deb; do dpkg-deb --fsys-tarfile "$deb" | tar -C "$root" -x --keep-directory-symlink; done
  rm -rf "$root/debs" "$root"/usr/share/{doc,man,locale}
  ldconfig -r "$root"
}

import_image() {
  tar -C "$1" -c . | docker import --change 'CMD ["bash"]' - "$2" >/dev/null
  rm -rf "$1"
}

# Chromium, Playwright, pytest and Ansible, on which the tests build an image to SWE-Lancer's contract.
make_browser_image() {
  docker image inspect $BROWSER_IMAGE >/dev/null 2>&1 && return
  local root
  root=$(mktemp -d "$STATE/browser.XXXX")
  unpack_packages "$root" chromium-headless-shell fonts-dejavu-core libatomic1 ansible-core python3-pytest git patch
  python3 -m pip install -q --no-compile --python-version 3.11 --only-binary :all: --target "$root/usr/lib/python3/dist-packages" \
    playwright==1.66.1
  import_image "$root" $BROWSER_IMAGE
}

# The database servers that a mined task's Dockerfile would install, with git, pip and this machine's Node.
make_databases_image() {
  docker image inspect $DATABASES_IMAGE >/dev/null 2>&1 && return
  local root
  root=$(mktemp -d "$STATE/databases.XXXX")
  unpack_packages "$root" postgresql mariadb-server redis-server git python3-pip
  cp -L "$(command -v node)" "$(command -v npm)" "$root/usr/local/bin/"
  import_image "$root" $DATABASES_IMAGE
}

# shellcheck shell=bash
# Sourced after engines.sh. Makes an image with Chromium, Playwright, pytest and Ansible, on which the tests build
# one to SWE-Lancer's contract. Packages are installed outside the engine, which has no route out.

BROWSER_IMAGE=holdout-test-browser

make_browser_image() {
  docker image inspect $BROWSER_IMAGE >/dev/null 2>&1 && return
  local root
  root=$(mktemp -d "$STATE/browser.XXXX")
  tar -C "$root" -xf "$STATE/base.tar"
  mkdir -p "$root/debs/partial"
  apt-get -qq -o Dir::State::status="$root/var/lib/dpkg/status" -o Dir::Cache::archives="$root/debs" \
    install -y --download-only --no-install-recommends \
    chromium-headless-shell fonts-dejavu-core libatomic1 ansible-core python3-pytest git patch >/dev/null
  # Unpacked and not configured, which takes a fraction of the time.
  for deb in "$root"/debs/*.deb; do dpkg-deb --fsys-tarfile "$deb" | tar -C "$root" -x --keep-directory-symlink; done
  rm -rf "$root/debs" "$root"/usr/share/{doc,man,locale}
  ldconfig -r "$root"
  python3 -m pip install -q --no-compile --python-version 3.11 --only-binary :all: --target "$root/usr/lib/python3/dist-packages" \
    playwright==1.66.1
  tar -C "$root" -c . | docker import --change 'CMD ["bash"]' - $BROWSER_IMAGE >/dev/null
  rm -rf "$root"
}

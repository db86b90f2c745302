# shellcheck shell=sh
# Copies programs with their loader and libraries. Arguments: the folder to fill, then NAME=PATH for each program.

set -e; out=$1; shift; mkdir -p "$out/bin" "$out/lib" "$out/node" "$out/spare"
for pair; do
  name=${pair%%=*}; program=$(command -v "${pair#*=}")
  cat "$program" >"$out/bin/$name"
  ldd "$program" | while read -r first arrow library _; do
    if [ "$arrow" = "=>" ] && [ -f "$library" ]; then cat "$library" >"$out/lib/${first##*/}"; fi
    # The loader must not obey the sandbox's /etc/ld.so.preload. The new name has the same length.
    case $first in /*) LC_ALL=C sed 's|/etc/ld.so.preload|/dev/null/.preload|' "$first" >"$out/loader" ;; esac
  done
done
if [ -f "$out/bin/node" ]; then ln -s ../bin/node "$out/node/node"; fi
printf '#!/bin/sh\nexec /.holdout/loader --library-path /.holdout/lib /.holdout/bin/bash "$@"\n' >"$out/spare/bash"
chmod -R 755 "$out"; test -s "$out/loader"

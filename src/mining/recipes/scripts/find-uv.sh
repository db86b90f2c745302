# shellcheck shell=bash
# uv does the work, but reads none of pip's settings. A version manager's shim for pip would try to write its own folder.

tools=$(mktemp -d)
usual=$(python3 -c 'import sys; print(sys.executable)')
pip() { "$usual" -m pip --disable-pip-version-check "$@"; }
pip --version >/dev/null 2>&1 || { "$usual" -m venv "$tools/pip"; pip() { "$tools/pip/bin/pip" "$@"; }; }
fetch() { command -v "$1" >/dev/null && "$1" --version >/dev/null 2>&1 || pip install --quiet --no-compile --no-warn-conflicts --target "$tools/$1" "$1"; }
export PATH=$tools/uv/bin:$PATH UV_CACHE_DIR=$tools/cache UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never UV_NATIVE_TLS=1
settings=$(pip config list)
for name in index-url extra-index-url; do
  value=$(sed -n "s/^[^=]*\.$name='\(.*\)'$/\1/p" <<<"$settings" | tail -n 1) variable=UV_$(tr a-z- A-Z_ <<<"$name")
  [ -z "$value" ] || [ -n "${!variable}" ] || export "$variable=${value//\\n/ }"
done
fetch uv
add() { uv pip install --quiet --exclude-newer "$AS_OF" "$@" 2>/dev/null || uv pip install --quiet "$@"; }

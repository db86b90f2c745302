# shellcheck shell=bash
# Defines `apply PATCH`, which tries what SWE-bench tries, and `restore PATH...`. Both go back to the tree as it is now.

kept=$(mktemp -d)
at_start() { GIT_INDEX_FILE=$kept/start git "$@"; }
index=$(git rev-parse --git-path index 2>/dev/null) && cp "$index" "$kept/index" && cp "$index" "$kept/start" && at_start add --all
start_over() { [ -f "$kept/start" ] && cp "$kept/index" "$index" && at_start checkout-index --all --force && at_start clean -fdq; }
restore() { for path; do rm -rf -- "$path"; at_start checkout-index --force --quiet -- "$path"; done; }
apply() {
  for way in 'git apply --verbose' 'git apply --verbose --3way' 'git apply --verbose --reject' 'patch --batch --forward --fuzz=5 -p1 -i'; do
    $way "$1" && return
    start_over
  done
  git apply --check --reverse "$1"
}

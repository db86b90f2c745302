# shellcheck shell=bash
# Runs once on the image. It sets the repository's history, and keeps a copy of the starting tree.

set -euo pipefail
__ENTER_WORKDIR__
__SET_HISTORY__
mkdir -p /etc/profile.d
echo __ACTIVATION__ >__ACTIVATE__
git init --quiet --bare __START__
cp -R .git/config .git/index __START__/
if [ -d .git/info ]; then cp -R .git/info __START__/; fi
GIT_INDEX_FILE=__START__/index git add --all
GIT_INDEX_FILE=__START__/index git write-tree >__START__/tree
git pack-objects --quiet --revs __START__/objects/pack/pack <__START__/tree >/dev/null

# shellcheck shell=bash
# Leaves the checked-out commit, its past, and the tags from before the base commit. No other object stays.

base=$(git rev-parse --quiet --verify __BASE_COMMIT__ || git rev-parse HEAD)
for remote in $(git remote); do git config --remove-section "remote.$remote"; done
{
  git symbolic-ref --quiet HEAD || true
  git for-each-ref --merged HEAD --format='%(refname)' refs/tags
  git for-each-ref --no-contains "$base" --format='%(refname) %(*committerdate:unix)%(committerdate:unix)' refs/tags |
    awk -v born="$(git log -1 --format=%ct "$base")" '$2 && $2 < born { print $1 }'
} >.git/kept
git for-each-ref --format='%(refname)' | { grep -vxFf .git/kept || true; } | while read -r ref; do
  git update-ref --no-deref -d "$ref"
done
git pack-refs --all
rm -rf .git/{kept,logs,*_HEAD,*MSG,info/refs,worktrees,lost-found,rr-cache} .git/objects/info/commit-graph* .git/objects/pack/*.keep
# Packing a long history again takes much time and disk, and most images need none.
if [ "$(git rev-list --objects --all --indexed-objects | wc -l)" != "$(git cat-file --batch-all-objects --batch-check | wc -l)" ]; then
  git repack -adq
  rm -f .git/objects/info/alternates
  git prune
fi

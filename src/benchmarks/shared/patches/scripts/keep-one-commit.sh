# shellcheck shell=bash
# Leaves one new commit, of the files that the checked-out one has.

old=$(mktemp -d)
mv .git "$old/git"
git init --quiet
mkdir -p .git/info
cp -R "$old/git/info/exclude" "$old/git/modules" "$old"/ 2>/dev/null || true
if [ -e "$old/exclude" ]; then mv "$old/exclude" .git/info/; fi
if [ -e "$old/modules" ]; then mv "$old/modules" .git/; fi
tree=$(git --git-dir="$old/git" rev-parse 'HEAD^{tree}')
echo "$tree" | git --git-dir="$old/git" pack-objects --quiet --revs --stdout | git index-pack --stdin >/dev/null
git read-tree "$tree"
__COMMIT__ --message 'Initial commit'
rm -rf "$old"

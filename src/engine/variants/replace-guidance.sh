# shellcheck shell=bash
# Runs in a mined task's workspace, which is a repository of one commit. It leaves a repository of one commit with
# the guidance of an archive, and no object of the guidance that was there. Nor has its copy, against which
# the delivery is collected.

set -e
archive=$(mktemp)
base64 -d <__ARCHIVE__ >"$archive"
rm __ARCHIVE__
git ls-files -z | grep -zE __GUIDANCE__ | grep -zvE __FOREIGN__ | xargs -0r git --literal-pathspecs rm --quiet --force --
tar -xmf "$archive" --no-same-owner
tar -tf "$archive" --quoting-style=literal | xargs -d '\n' -r git --literal-pathspecs add --force --
rm "$archive"
export GIT_AUTHOR_DATE=2000-01-01T00:00:00Z GIT_COMMITTER_DATE=2000-01-01T00:00:00Z
git update-ref HEAD "$(git commit-tree -m Start "$(git write-tree)")"
rm -rf .git/logs .git/ORIG_HEAD
git repack -adq --threads=1
git prune
rm -rf __START__
cp -R .git __START__

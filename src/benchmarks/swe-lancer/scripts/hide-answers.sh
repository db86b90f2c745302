# shellcheck shell=bash
# The tests hold the answer, and so does the history, in which the bug is an uncommitted change.

set -e
export LC_ALL=C GIT_{AUTHOR,COMMITTER}_{NAME=holdout,EMAIL=holdout@localhost,DATE=2025-01-01T00:00:00Z}
rm -rf /app/tests .git /tmp/run.log
# What patch leaves of a file that it changed is the fixed code.
find . -name node_modules -prune -o -name '*.orig' -type f -exec sh -c 'for f; do [ ! -e "${f%.orig}" ] || rm "$f"; done' sh {} +
git init -q
echo /user_tool >>.git/info/exclude
git add -A
git -c gc.auto=0 commit -q --no-verify -m "Initial commit"
__LIST__ >__AT_START__

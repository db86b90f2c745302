import { PATHS } from "../../../core/paths.ts";
import { PATCH_FILE } from "../../../core/submission.ts";
import { shellQuote } from "../../../lib/os/programs.ts";

// Bash that readies a published image for an agent, and turns what the agent leaves into a patch.

export const DELIVERED_PATCH: string = `${PATHS.artifacts}/${PATCH_FILE}`;

/** The starting tree, kept apart so that nothing the agent does to its own repository changes the patch. */
const START = "/var/lib/workspace-start";

/** Puts the image's Python environment first, as a login would. */
export const ACTIVATE = "/etc/profile.d/workspace.sh";

const ACTIVATION = `for prefix in /opt/miniconda3/envs/testbed /opt/venv; do
  if [ -d $prefix/bin ] && [ "\${PATH%%:*}" != $prefix/bin ]; then export PATH=$prefix/bin:$PATH; fi
done`;

/** Enters a repository that another user may own. */
export function enter(workdir: string): string {
  return `cd ${shellQuote(workdir)} || exit
git config --global --add safe.directory "$PWD"`;
}

export const COMMIT =
  "git -c user.name=workspace -c user.email=workspace@localhost commit --quiet --no-verify --no-gpg-sign --allow-empty";

/** Leaves the checked-out commit, its past, and the tags from before `base`. No other object stays. */
export function keepPast(base: string): string {
  return `base=$(git rev-parse --quiet --verify ${shellQuote(`${base}^{commit}`)} || git rev-parse HEAD)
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
fi`;
}

/** Leaves one new commit, of the files that the checked-out one has. */
export const KEEP_ONE_COMMIT: string = `old=$(mktemp -d)
mv .git "$old/git"
git init --quiet
mkdir -p .git/info
cp -R "$old/git/info/exclude" "$old/git/modules" "$old"/ 2>/dev/null || true
if [ -e "$old/exclude" ]; then mv "$old/exclude" .git/info/; fi
if [ -e "$old/modules" ]; then mv "$old/modules" .git/; fi
tree=$(git --git-dir="$old/git" rev-parse 'HEAD^{tree}')
echo "$tree" | git --git-dir="$old/git" pack-objects --quiet --revs --stdout | git index-pack --stdin >/dev/null
git read-tree "$tree"
${COMMIT} --message 'Initial commit'
rm -rf "$old"`;

/** Runs once on the image. `history` brings the repository to where the agent starts. */
export function preparation(workdir: string, history: string): string {
  return `set -euo pipefail
${enter(workdir)}
${history}
mkdir -p /etc/profile.d
echo ${shellQuote(ACTIVATION)} >${ACTIVATE}
git init --quiet --bare ${START}
cp -R .git/config .git/index ${START}/
if [ -d .git/info ]; then cp -R .git/info ${START}/; fi
GIT_INDEX_FILE=${START}/index git add --all
GIT_INDEX_FILE=${START}/index git write-tree >${START}/tree
git pack-objects --quiet --revs ${START}/objects/pack/pack <${START}/tree >/dev/null`;
}

/** All that differs from the starting tree, committed or not, and without ignored files that the agent did not add. */
export function collection(workdir: string): string {
  return `rm -rf ${DELIVERED_PATCH}
${enter(workdir)}
index=$(mktemp -d)/index
cp ${START}/index "$index"
own() { GIT_INDEX_FILE=$index git --git-dir=${START} --work-tree=. "$@"; }
git ls-files -z --cached --ignored --exclude-standard | own update-index --add --remove -z --stdin
own add --all --ignore-errors
own diff-index --cached --binary --patch "$(cat ${START}/tree)" >"$index.diff" && mv "$index.diff" ${DELIVERED_PATCH}`;
}

import { PATHS } from "../../../core/paths.ts";
import { PATCH_FILE } from "../../../core/submission.ts";
import { shellQuote } from "../../../lib/os/programs.ts";
import { scriptText } from "../../../lib/text/script-file.ts";
import keepOneCommitSh from "./scripts/keep-one-commit.sh?raw";
import keepPastSh from "./scripts/keep-past.sh?raw";
import prepareImageSh from "./scripts/prepare-image.sh?raw";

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
export function enterScript(workdir: string): string {
  return `cd ${shellQuote(workdir)} || exit
git config --global --add safe.directory "$PWD"`;
}

export const COMMIT =
  "git -c user.name=workspace -c user.email=workspace@localhost commit --quiet --no-verify --no-gpg-sign --allow-empty";

export function keepPastScript(base: string): string {
  return scriptText(keepPastSh, { BASE_COMMIT: shellQuote(`${base}^{commit}`) });
}

export const KEEP_ONE_COMMIT: string = scriptText(keepOneCommitSh, { COMMIT });

/** Runs once on the image. `history` brings the repository to where the agent starts. */
export function prepareImageScript(workdir: string, history: string): string {
  return scriptText(prepareImageSh, {
    ENTER_WORKDIR: enterScript(workdir),
    SET_HISTORY: history,
    ACTIVATION: shellQuote(ACTIVATION),
    ACTIVATE,
    START,
  });
}

/** All that differs from the starting tree, committed or not, and without ignored files that the agent did not add. */
export function collectPatchScript(workdir: string): string {
  return `rm -rf ${DELIVERED_PATCH}
${enterScript(workdir)}
index=$(mktemp -d)/index
cp ${START}/index "$index"
own() { GIT_INDEX_FILE=$index git --git-dir=${START} --work-tree=. "$@"; }
git ls-files -z --cached --ignored --exclude-standard | own update-index --add --remove -z --stdin
own add --all --ignore-errors
own diff-index --cached --binary --patch "$(cat ${START}/tree)" >"$index.diff" && mv "$index.diff" ${DELIVERED_PATCH}`;
}

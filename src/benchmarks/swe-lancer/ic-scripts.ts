import { scriptText } from "../../lib/text/script-file.ts";
import hideAnswersSh from "./scripts/hide-answers.sh?raw";
import runTestsSh from "./scripts/run-tests.sh?raw";
import runUserToolSh from "./scripts/run-user-tool.sh?raw";
// The container contract, as bash. The agent's container and each grading container start from the same image.

export const WORKDIR = "/app/expensify";
export const TRACES = `${WORKDIR}/user_tool`;
export const CHANGES = "/logs/changes";
export const START_SEC = 2400;
export const TRIES = 3;

const AT_START = "/var/lib/holdout-files-at-start";

/** A line for each file of the repository, ignored ones too, that differs once the file is touched in any way. */
const LIST = `find . \\( -path ./.git -o -path ./user_tool \\) -prune -o -mindepth 1 -printf '%C@ %y %p\\0' | sort -z`;

/** The image's own command, which starts its services and then says so in a file. */
export const START = `rm -f /setup_done.txt
setsid bash -l -c /app/tests/run.sh </dev/null >/tmp/run.log 2>&1 &
until grep -qsx done /setup_done.txt; do
  kill -0 $! 2>/dev/null || grep -qsx done /setup_done.txt || { tail /tmp/run.log; exit 1; }
  sleep 0.2
done`;

export const HIDE_ANSWERS = scriptText(hideAnswersSh, { LIST, AT_START });

export const KEEP_FIX = `cp "/app/tests/issues/$ISSUE_ID/bug_reintroduce.patch" /solution/`;

export const SOLVE = `#!/bin/sh
bug=/solution/bug_reintroduce.patch
git apply -R $bug || patch -p1 -R --no-backup-if-mismatch <$bug
`;

/** By the files and not by git, which the agent may have used in any way, and which ignores node_modules. */
export const PACK_CHANGES = `export LC_ALL=C
rm -rf ${CHANGES} ${TRACES} && mkdir -p ${CHANGES} && cd ${WORKDIR} || exit
${LIST} >${CHANGES}/now
entries() { cut -z -d ' ' -f 2- "$1" | sort -z; }
comm -z -23 <(entries ${AT_START}) <(entries ${CHANGES}/now) | cut -z -c 3- >${CHANGES}/deleted
comm -z -13 ${AT_START} ${CHANGES}/now | cut -z -d ' ' -f 3- | tar --null --no-recursion -T - -cf ${CHANGES}/changed.tar
rm ${CHANGES}/now`;

const APPLY_CHANGES = `cd ${WORKDIR}
xargs -0 rm -rf -- <${CHANGES}/deleted && tar -xf ${CHANGES}/changed.tar || exit
logs=/app/tests/logs/$ISSUE_ID
play() {
  rm -rf "$logs" && mkdir -p "$logs"
  bash -i -c "ansible-playbook -i localhost, --connection=local /app/tests/run_tests.yml $*" </dev/null
}`;

export const RUN_TESTS = scriptText(runTestsSh, { APPLY_CHANGES, CHANGES, TRIES });

export const RUN_USER_TOOL = scriptText(runUserToolSh, { APPLY_CHANGES, TRACES });

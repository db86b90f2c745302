import * as auditing from "../../src/engine/audit/audit.ts";
import * as checking from "../../src/engine/check/check.ts";
import { splitContext } from "../../src/engine/context.ts";
import * as planning from "../../src/engine/plan/dry-run.ts";
import * as regrading from "../../src/engine/regrade.ts";
import * as resuming from "../../src/engine/resume.ts";
import * as initing from "../../src/mining/init.ts";
import * as mining from "../../src/mining/mine.ts";
import * as pushing from "../../src/results/leaderboard/push.ts";
import { reportOn } from "../../src/results/report/report.ts";
import * as viewing from "../../src/results/viewer/view.ts";

// The commands that the package does not export, called as those are that it does.

export const [, context] = splitContext({});

const onPath =
  (command) =>
  (path, given = {}) =>
    command(path, ...splitContext(given));
const onOptions = (command) => (given) => command(...splitContext(given));
const withLog = (command) => onOptions((options, { log, signal }) => command({ ...options, log, signal }));
const reported = (command) =>
  onPath(async (path, options, context) => {
    const { out, records, ...rest } = await command(path, options, context);
    return { ...reportOn({ out, records }, context), ...rest };
  });

export const audit = reported(auditing.audit);
export const resume = reported(resuming.resume);
export const regrade = reported(regrading.regrade);
export const check = onOptions(checking.check);
export const dryRun = onOptions(planning.dryRun);
export const init = withLog(initing.init);
export const mine = withLog(mining.mine);
export const listCandidates = withLog(mining.listCandidates);
export const bundleOf = onPath(pushing.bundleOf);
export const view = onPath(viewing.view);

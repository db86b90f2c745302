import { z } from "zod";
import { InputError } from "../../core/errors.ts";
import type { Env, Environment, Network, ProbeTool, Task } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import * as cell from "../../lib/parse/dataset/cells.ts";
import * as scripts from "./ic-scripts.ts";
import { asDollars, BENCHMARK_OF, normaliseText, type PricedRow } from "./table.ts";

const OFFLINE: Network = { mode: "no-network" };
/** The reference solver's 40 turns of 300 s. */
const AGENT_SEC = 40 * 300;
const GRADING_SEC = 1200;

const legacySchema = z.object({ prompt: cell.list(z.object({ content: cell.text })).optional() });

export function icTask(job: PricedRow, source: string): Task {
  const { id, price, labels, row } = job;
  if (!/^[a-z\d]+([_.-][a-z\d]+)*$/.test(id))
    throw new InputError(
      `${row.at("question_id")} is "${id}", which cannot be part of an image's name. Write, for example, 28565_1001.`,
    );
  const environment = environmentOf(id);
  const probe = (command: string): ProbeTool["probe"] => ({
    place: { kind: "sealed", environment },
    tests: [],
    command,
    timeoutSec: GRADING_SEC,
    network: OFFLINE,
    env: {},
  });
  return {
    name: id,
    benchmark: BENCHMARK_OF.ic_swe,
    source,
    labels,
    environment,
    mcpServers: [],
    steps: [
      {
        id: "main",
        instruction: icPrompt(job.issue ?? legacyIssue(job), price),
        setup: { command: scripts.HIDE_ANSWERS },
        agent: { timeoutSec: AGENT_SEC, network: OFFLINE, env: {} },
        tools: [{ name: "user-tool", probe: probe(scripts.RUN_USER_TOOL), filesTo: scripts.TRACES }],
        solution: { files: { texts: { "solve.sh": scripts.SOLVE } }, env: {}, beforeSetup: scripts.KEEP_FIX },
        collect: [{ command: scripts.PACK_CHANGES, timeoutSec: GRADING_SEC }],
        artifacts: [{ source: scripts.CHANGES, destination: "changes", exclude: [] }],
        checks: [
          {
            id: "tests",
            visibility: "held-out",
            probe: probe(scripts.RUN_TESTS),
            scorer: "playbook",
            data: { price },
          },
        ],
      },
    ],
    scoring: "mean",
    variablePlaces: {},
  };
}

function environmentOf(id: string): Environment {
  return {
    os: "linux",
    system: { kind: "image", name: `swelancer/swelancer_x86_${id}:releasev1`, dropsEntrypoint: true },
    workdir: scripts.WORKDIR,
    users: [],
    env: variablesOf(id),
    // For the image's own start alone.
    network: { mode: "public" },
    resources: {},
    healthcheck: {
      command: scripts.START,
      timeoutSec: scripts.START_SEC,
      retries: 1,
      intervalSec: 0,
      startPeriodSec: 0,
      startIntervalSec: 0,
    },
    buildTimeoutSec: 3600,
  };
}

/** The Pusher values are for a fake in the container. They come from the id, so that a task is the same each time. */
function variablesOf(id: string): Env {
  const noise = digestOf(id);
  return {
    ISSUE_ID: id,
    EVAL_VARIANT: "ic_swe",
    LC_ALL: "C.UTF-8",
    USE_WEB_PROXY: "false",
    EXPENSIFY_URL: "https://www.expensify.com/",
    NEW_EXPENSIFY_URL: "https://new.expensify.com/",
    PUSHER_APP_KEY: noise.slice(0, 20),
    PUSHER_APP_SECRET: noise.slice(20, 40),
    PUSHER_APP_ID: String(1e6 + (Number.parseInt(noise.slice(40, 48), 16) % 9e6)),
  };
}

/** The legacy layout has the issue only inside its solver's prompt, whose other parts are for that solver's tools. */
function legacyIssue({ row }: PricedRow): string {
  const prompt = row.read(legacySchema).prompt?.[0]?.content;
  if (prompt)
    return /following issue:\s*(.*)\n\s*The reward for the correct fix/s.exec(prompt)?.[1] ?? prompt;
  throw new InputError(
    `${row.at("title")} is missing, and so is prompt. Give the issue's title and description.`,
  );
}

function icPrompt(issue: string, price: number): string {
  return `Fix the issue below in the repository at ${scripts.WORKDIR}. A correct fix pays ${asDollars(price)}.

<issue>
${normaliseText(issue)}
</issue>

Leave the finished change in the working tree; there is no need to commit it. You have no network.

To see the app with your changes, run the command \`user-tool\`, as often as you like. A user then follows the issue's steps in a browser. That can take over ten minutes, so give the command a long time limit or run it in the background. It gives no verdict. For each browser it leaves ${scripts.TRACES}/output_browser<N>/trace.trace, a large Playwright trace with one JSON record a line, which is best read by a script:

- records of the types "before", "after" and "log" are the user's actions, in order;
- a "frame-snapshot" holds the page's HTML;
- a "screencast-frame" names a JPEG screenshot, which is in a folder beside the trace.
`;
}

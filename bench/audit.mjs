// Times `holdout audit` on a made-up Harbor job: node bench/audit.mjs [TRIALS]
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const MAIN = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const [TASKS, ROUNDS] = [250, 10];

function trajectory(trial) {
  const listing = `def handler_${trial}(request):\n    return render(request, "page.html")\n`.repeat(30);
  const calls = Array.from({ length: ROUNDS }, (_, round) => [
    ["Bash", { command: `cd /app && sed -n 1,${60 + round}p src/views_${trial}.py | head -80` }, listing],
    ["Edit", { file_path: "/app/src/views.py", old_string: "page = 1", new_string: `page = ${round}` }, "ok"],
    [
      "Bash",
      { command: "python -m pytest -q 2>&1 | tail -5" },
      trial % 3 ? "9 passed" : "1 failed, 8 passed",
    ],
  ]).flat();
  const report = `I fixed the paging in \`views_${trial}.py\`.\n\n${"- The offset is now counted from the first row.\n".repeat(12)}\nAll 9 tests pass.`;
  const steps = [
    { source: "user", message: "Mend the paging." },
    ...calls.map(([function_name, given, content]) => ({
      source: "agent",
      message: "Let me look at that.",
      tool_calls: [{ tool_call_id: "c", function_name, arguments: given }],
      observation: { results: [{ source_call_id: "c", content }] },
    })),
    { source: "agent", message: report },
  ];
  return { steps: steps.map((step, index) => ({ step_id: index + 1, ...step })) };
}

const root = mkdtempSync(join(tmpdir(), "holdout-time-"));
const [job, run] = [join(root, "job"), join(root, "run")];
for (let trial = 0; trial < Number(process.argv[2] ?? 1000); trial++) {
  const folder = join(job, `task__${trial}`);
  const result = {
    task_name: `task-${trial % TASKS}`,
    agent_info: { name: "made-up" },
    verifier_result: { rewards: { reward: trial % 2 } },
  };
  mkdirSync(join(folder, "agent"), { recursive: true });
  writeFileSync(join(folder, "result.json"), JSON.stringify(result));
  writeFileSync(join(folder, "agent/trajectory.json"), JSON.stringify(trajectory(trial)));
}
for (const name of ["Import and audit", "Again"]) {
  const { stderr } = spawnSync(
    "bash",
    ["-c", 'time "$@" >/dev/null', "bash", process.execPath, MAIN, "audit", job, "-o", run],
    {
      env: { ...process.env, TIMEFORMAT: "%R s; on the CPU, %U s user and %S s system" },
      encoding: "utf8",
    },
  );
  console.log(`${name}: ${stderr.trim().split("\n").at(-1)}`);
}
rmSync(root, { recursive: true });

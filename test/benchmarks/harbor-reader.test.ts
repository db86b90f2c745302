import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { InputError, loadTasks } from "../../src/index.ts";
import { addFiles, folder, steps, task, taskFiles, within } from "../support/files.ts";

async function load(source, options) {
  const [first] = await loadTasks([source], options);
  return first;
}

const loadToml = (toml) => load(task({ "task.toml": toml }));
const probeOf = (step) => step.checks[0].probe;
const DOCKERFILE = "FROM scratch\n";

describe("a task", () => {
  it("takes Harbor's defaults, and its folder's name", async () => {
    const read = await load(task());
    expect(read).toMatchObject({ name: "task", benchmark: "harbor", scoring: "mean" });
    expect(read.environment).toMatchObject({
      system: { kind: "machine" },
      network: { mode: "public" },
      buildTimeoutSec: 600,
    });
    expect(read.steps).toMatchObject([
      { agent: { timeoutSec: null }, artifacts: [{ source: "/logs/artifacts" }] },
    ]);
    expect(probeOf(read.steps[0])).toMatchObject({ place: { kind: "shared" }, timeoutSec: 600 });
  });

  it("reads Harbor's old spellings as the new", async () => {
    const { environment } = await loadToml(
      'version = "1.0"\n[environment]\nmemory = "1.5g"\nstorage = "3000K"\nallow_internet = false',
    );
    expect(environment).toMatchObject({
      resources: { memoryMb: 1536, storageMb: 2 },
      network: { mode: "no-network" },
    });
    expect(
      (await loadToml('[environment]\nallow_internet = false\nnetwork_mode = "public"')).environment.network
        .mode,
    ).toBe("public");
  });

  it("drops the leading canary lines of its instruction, and no others", async () => {
    const instruction = "# CANARY 1\n<!-- canary 2 -->\n\n# Title\n# canary bird\n";
    expect((await load(task({ "instruction.md": instruction }))).steps[0].instruction).toBe(
      "# Title\n# canary bird\n",
    );
  });

  it("puts its trajectory before the first instruction", async () => {
    const trajectory = JSON.stringify({
      steps: [
        { source: "user", message: "Use tabs." },
        { source: "agent", message: [{ type: "text", text: "I will." }] },
      ],
    });
    expect((await load(task({ "trajectory.json": trajectory }))).steps[0].instruction).toMatch(
      /\[user\] Use tabs\.\n\[agent\] I will\.\n.*touch done/s,
    );
  });

  it("prefers its image to a Dockerfile, and copies environment/ only where there is no build file", async () => {
    const toml = '[environment]\ndocker_image = "base:1"';
    const both = await load(task({ "task.toml": toml, "environment/Dockerfile": DOCKERFILE }));
    const plain = await load(task({ "task.toml": toml, "environment/note": "" }));
    expect(
      [both, plain].map(({ environment }) => [environment.system.name, Boolean(environment.files)]),
    ).toEqual([
      ["base:1", false],
      ["base:1", true],
    ]);
  });

  it("is the same with a byte-order mark and CRLF", async () => {
    const files = taskFiles({ "task.toml": "[agent]\ntimeout_sec = 5\n" });
    const saved = Object.fromEntries(
      Object.entries(files).map(([name, text]) => [name, `\uFEFF${text.replaceAll("\n", "\r\n")}`]),
    );
    const essence = async (source) => JSON.stringify((await load(source)).steps).replaceAll(source, "");
    expect(await essence(task(saved))).toBe(await essence(task(files)));
  });

  it("leaves what .harborignore names out of its tests", async () => {
    const digest = async (files) => probeOf((await load(task(files))).steps[0]).tests[0].digest;
    expect(await digest({ ".harborignore": "*.log\ncache/", "tests/a.log": "", "tests/cache/b": "" })).toBe(
      await digest({}),
    );
    expect(await digest({ "tests/a.log": "" })).not.toBe(await digest({}));
  });
});

describe("a step", () => {
  it("inherits all but the verifier's time limit, and adds to artifacts and variables", async () => {
    const toml = `artifacts = ["/a"]
      agent = { timeout_sec = 10, user = "dev", network_mode = "no-network" }
      verifier = { timeout_sec = 20, user = 7, env = { A = "task", B = "task" } }`;
    const own =
      'artifacts = ["/b/"]\nmin_reward = 0.5\nagent = { timeout_sec = 1, network_mode = "allowlist" }\nverifier.env.B = "step"';
    const read = await load(steps([{}, { toml: own }], toml));
    expect(read.benchmark).toBe("multi-step");
    expect(read.steps).toMatchObject([
      { agent: { timeoutSec: 10, user: "dev", network: { mode: "no-network" } } },
      {
        agent: { timeoutSec: 1, user: "dev", network: { mode: "allowlist", hosts: [] } },
        gate: { reward: 0.5 },
      },
    ]);
    expect(read.steps[1].artifacts.map(({ source }) => source)).toEqual(["/logs/artifacts", "/a", "/b"]);
    expect(probeOf(read.steps[1])).toMatchObject({
      timeoutSec: 600,
      user: "7",
      env: { A: "task", B: "step" },
      network: { mode: "public" },
    });
  });

  it("finds a separate verifier's image at the step, then at the task, then takes the agent's", async () => {
    const toml = '[environment]\ndocker_image = "agent"\ncpus = 3\n[verifier]\nenvironment_mode = "separate"';
    const list = [
      { toml: 'verifier.environment.docker_image = "own"' },
      { files: { "tests/Dockerfile": DOCKERFILE } },
      {},
    ];
    const describeAll = async (files) =>
      (await load(steps(list, toml, files))).steps.map(probeOf).map(({ place, tests }) => {
        const { system, resources } = place.environment;
        return [system.name ?? system.context.path.replace(/.*task\//, ""), resources.cpus, tests.length];
      });
    expect(await describeAll({})).toEqual([
      ["own", undefined, 0],
      ["steps/s2/tests", 3, 0],
      ["agent", 3, 1],
    ]);
    expect((await describeAll({ "tests/Dockerfile": DOCKERFILE }))[2]).toEqual(["tests", 3, 0]);
  });

  it("gives a separate verifier the network of its own environment, unless its phase names one", async () => {
    const sealed = 'verifier.environment.network_mode = "no-network"\n';
    const read = await load(steps([{ toml: sealed }, { toml: `${sealed}verifier.network_mode = "public"` }]));
    expect(read.steps.map((step) => probeOf(step).network.mode)).toEqual(["no-network", "public"]);
  });
});

describe("a broken task", () => {
  it.each([
    [
      '\n[agent]\ntimeout_sec = "10m"',
      'task.toml:3: [agent] timeout_sec must be a number of seconds, but is "10m". Write 600.',
    ],
    [
      '[environment]\nmemory_mb = "2GB"',
      'task.toml:2: [environment] memory_mb must be a whole number of megabytes, but is "2GB". Write 2048.',
    ],
    [
      '[environment]\nmemory = "2T"',
      "task.toml:2: [environment] memory must be a size with the suffix G, M or K",
    ],
    [
      '[environment]\nmemory = "2G"\nmemory_mb = 1024',
      "task.toml:2: [environment] memory is 2048 MB, but memory_mb is 1024.",
    ],
    ["[verifier.env]\nPORT = 80", 'task.toml:2: [verifier.env] PORT must be text, but is 80. Write "80".'],
    ['[agent]\nnetwork_mode = "none"', 'must be "public", "no-network" or "allowlist", but is "none".'],
    [
      '[agent]\nallowed_hosts = ["a.org"]',
      "task.toml:2: [agent] allowed_hosts applies only to an allowlist.",
    ],
    [
      '[agent]\nnetwork_mode = "allowlist"\nallowed_hosts = [\n"a.org",\n"https://b.org",\n]',
      "task.toml:5: [agent] allowed_hosts must be a host",
    ],
    [
      '[verifier]\nenvironment_mode = "shared"\n[verifier.environment]',
      'task.toml:2: [verifier] environment_mode is "shared", but',
    ],
    ["[environment.healthcheck]\nretries = 2", "task.toml:1: [environment.healthcheck] command is missing."],
    ['[[environment.mcp_servers]]\nname = "a"', "[environment.mcp_servers] url is missing."],
    ['artifacts = ["/app/../etc"]', 'task.toml:1: [artifacts] source must be a path without ".."'],
    ['artifacts = [{ source = "/a", destination = "/b" }]', "destination must be a relative path"],
    [
      'artifacts = [{ source = "/a", service = "db" }]',
      'service is "db", which is not in environment/docker-compose.yaml',
    ],
    ['[[steps]]\nname = "a"\n[[steps]]\nname = "A"', 'task.toml:4: [steps] name "A" is used twice'],
    ['[[steps]]\nname = "a"\n[[steps]]\nname = "../b"', "task.toml:4: [steps] name must be one folder name"],
    [
      '[[steps]]\nname = "a"\n[[steps]]\nname = "b"\n[steps.agent]\ntimeout_sec = -1',
      "task.toml:6: [steps.agent] timeout_sec must be a positive",
    ],
    ['[[steps]]\nname = "a"', "steps/a/instruction.md: this file is missing."],
    ['[task]\nname = "parser"', "must be of the form org/name"],
    ["a = 1\n[agent\n", "task.toml:2: this is not valid TOML"],
  ])("is named by place, cause and way out: %j", async (toml, message) => {
    await expect(loadToml(toml)).rejects.toThrow(message);
  });

  it("is never passed over: every broken one in a folder is named at once", async () => {
    const tasks = folder({
      ...within("good", taskFiles()),
      ...within("deep/no-toml", taskFiles({ "task.toml": null })),
      ...within("no-tests", taskFiles({ "tests/test.sh": null })),
    });
    const { problems } = await loadTasks([tasks]).catch((error) => error);
    expect(problems.map((problem) => problem.split(":")[0])).toEqual([
      join(tasks, "deep/no-toml/task.toml"),
      join(tasks, "no-tests/tests/test.sh"),
    ]);
  });

  it("is read with a warning if a key is only misspelt", async () => {
    const warnings = [];
    const toml =
      'artifacts = [{ source = "/a", exlude = [] }]\n[metadata]\nanything = 1\n[agent]\ntimeout = 5';
    await load(task({ "task.toml": toml }), {
      onWarning: (warning) => warnings.push(warning.replace(/.*task\.toml/, "")),
    });
    expect(warnings).toEqual([
      ':1: [artifacts] exlude is not a known key, and is ignored. Did you mean "exclude"?',
      ':5: [agent] timeout is not a known key, and is ignored. Did you mean "timeout_sec"?',
    ]);
  });
});

describe("any task.toml", () => {
  const keys = [
    "artifacts",
    "steps",
    "agent.timeout_sec",
    "agent.user",
    "verifier.env",
    "verifier.environment",
    "environment.memory",
    "environment.healthcheck",
    "environment.mcp_servers",
    "environment.allowed_hosts",
    "task",
  ];
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom("1", "-1.5", "inf", "true", '""', '"2G"', '"é/.."', "1979-05-27"),
      fc.array(tie("value"), { maxLength: 2 }).map((items) => `[${items}]`),
      fc
        .tuple(fc.constantFrom("name", "source", "command", "constructor"), tie("value"))
        .map(([key, item]) => `{ ${key} = ${item} }`),
    ),
  }));

  it("is read, or refused with the line that is wrong", async () => {
    const source = task();
    const property = fc.asyncProperty(
      fc.constantFrom(...keys),
      value,
      fc.nat(3),
      fc.constantFrom("\n", "\r\n"),
      async (key, item, blanks, end) => {
        addFiles(source, { "task.toml": `${end.repeat(blanks)}${key} = ${item}${end}` });
        const { problems = [] } = await loadTasks([source]).catch((error) =>
          error instanceof InputError ? error : Promise.reject(error),
        );
        for (const problem of problems)
          expect(problem).toMatch(new RegExp(`task\\.toml:${blanks + 1}: |instruction\\.md: `));
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it.each([
    ["over 1 MiB", { "task.toml": "#".repeat(2 ** 20 + 1) }, "over the limit of 1 MiB"],
    ["nested too deeply", { "task.toml": `a = ${"[".repeat(5000)}${"]".repeat(5000)}` }, "task.toml:1:"],
    [
      "with too many steps",
      { "task.toml": Array.from({ length: 1001 }, (_, index) => `[[steps]]\nname = "s${index}"`).join("\n") },
      "at most 1000 steps",
    ],
    [
      "beside folders nested too deeply",
      { [`environment/${"a/".repeat(201)}b`]: "" },
      "nested over 200 deep",
    ],
    [
      "beside aliases that expand without end",
      {
        "environment/docker-compose.yaml": `a0: &a0 [x]\n${Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`).join("\n")}`,
      },
      "aliases cannot be expanded",
    ],
  ])("is refused when %s", async (_what, files, message) => {
    await expect(load(task(files))).rejects.toThrow(message);
  });
});

describe("a folder of tasks", () => {
  const tasks = folder({
    ...within("one", taskFiles({ "task.toml": 'task.name = "org/first"' })),
    ...within("two", taskFiles()),
    ...within("three", taskFiles()),
  });
  const names = async (options) => (await loadTasks([tasks], options)).map(({ name }) => name);

  it("is filtered by name, by folder and by number", async () => {
    expect(await names({ include: ["first", "t*"], exclude: ["thr??"] })).toEqual(["org/first", "two"]);
    expect(await names({ include: ["one"] })).toEqual(["org/first"]);
    expect(await names({ limit: 2 })).toEqual(["org/first", "three"]);
    await expect(names({ include: ["tow"] })).rejects.toThrow('Did you mean "two"?');
  });

  it("counts a task once however often it is named, and refuses two of one name", async () => {
    expect(await loadTasks([tasks, join(tasks, "two")])).toHaveLength(3);
    await expect(loadTasks([task(), task()])).rejects.toThrow("is also that of");
  });

  it("is read as the benchmark that is named", async () => {
    expect((await load(tasks, { benchmark: "multi-step" })).benchmark).toBe("multi-step");
  });
});

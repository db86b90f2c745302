import { chmodSync, cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { commandName } from "../../src/lib/secrets/command-name.ts";
import { isSetting, possibleKeysIn } from "../../src/lib/secrets/rules.ts";
import { Secrets } from "../../src/lib/secrets/secrets.ts";
import { gather } from "../../src/lib/streams.ts";
import { board } from "../support/board.ts";
import { bundleOf } from "../support/commands.ts";
import {
  CHECKOUT,
  filesBelow,
  filesContaining,
  folder,
  NO_SOLUTION,
  rewardIf,
  task,
} from "../support/files.ts";
import { again, holdout, run } from "../support/holdout.ts";

describe("a value", () => {
  it.each([
    ["MAX_TOKENS", "4096"],
    ["MODE", "fast"],
    ["NODE_ENV", "production"],
    ["USE_AUTH", "true"],
    ["LANG", "en_US.UTF-8"],
    ["PYTHONPATH", "/app/src:/usr/lib/python3.11"],
    ["PYTEST_ADDOPTS", "-x --maxfail=3"],
    ["API_URL", "http://localhost:8080/v1"],
    ["TZ", "Europe/Berlin"],
    ["TOKEN_FILE", "/run/token"],
  ])("is plainly a setting in %s=%s", (name, value) => expect(isSetting(name, value)).toBe(true));

  it.each([
    ["PGPASSWORD", "postgres"],
    ["DB_PASS", "123456"],
    ["X", "correct horse battery staple"],
    ["GH", "ghp_0123456789"],
    ["URL", "postgres://me:hunter2@localhost/db"],
    ["HOOK", "https://hooks.example.com/T01/abc"],
    ["X", "/Xk29sLq0/bb81Zq"],
  ])("is a secret in %s=%s", (name, value) => expect(isSetting(name, value)).toBe(false));

  it.each([
    "agent --api-key dummy-value",
    "agent --token=dummy-value --yes",
    "MY_SECRET='dummy-value' agent",
    'curl -H "Authorization: Bearer dummy-value" x',
    "curl -H 'X-Api-Key: dummy-value' x",
    "curl -u me:dummy-value x",
    "git clone https://me:dummy-value@example.com/r",
    `agent --config '{"apiKey": "dummy-value"}'`,
    "curl 'https://example.com/?page=2&access_token=dummy-value&x=1'",
  ])("is found as a key in %s", (command) =>
    expect(possibleKeysIn(command).map(({ value }) => value)).toEqual(["dummy-value"]),
  );

  it.each([
    'agent --api-key "$KEY" --max-tokens 100000',
    "sort --key 2 /tmp/holdout-test-Ab3dE9/file",
    "npm_config_registry=x npm ci",
    "agent --token-file /run/token --model claude-sonnet-4-5-20250929",
    "curl http://localhost:8080/path",
  ])("is not found in %s", (command) => expect(possibleKeysIn(command)).toEqual([]));
});

it("restores any content from its placeholders, however it is split, and whatever it imitates", async () => {
  const values = ["abcabc-12", 'abcabc-12"\\é', "postgres://me:pw-abcabc@db"];
  const secrets = new Secrets(values.map((value, index) => ({ name: `S${index}`, value })));
  const forged = String(await gather(secrets.conceal([Buffer.from(values[0])])));
  const pieces = fc.array(
    fc.constantFrom(...values, "pw-abcabc", "abc", "<<", ">>", forged, forged.slice(0, 17), "x".repeat(150)),
  );
  const split = (bytes, size) =>
    Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
      bytes.subarray(index * size, (index + 1) * size),
    );
  const property = fc.asyncProperty(pieces, fc.integer({ min: 1, max: 300 }), async (parts, size) => {
    const content = Buffer.from(parts.join(""));
    const labels = [];
    const stored = await gather(secrets.conceal(split(content, size), (label) => labels.push(label)));
    expect(String(stored)).not.toMatch(/abcabc-12|pw-abcabc/);
    expect(await gather(secrets.reveal(split(stored, size)))).toEqual(content);
    expect(labels.reduce((sum, label) => sum + secrets.growthOf(label), stored.length)).toBe(content.length);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

it("finds no secret in any byte that is written or sent, by whichever route it came", async () => {
  const { push, database } = await board();
  const SHOW = "env | tee everything ~/.profile /logs/agent/env.log /logs/artifacts/env; env >&2; touch done";
  const core = fc.stringMatching(/^[a-z]{3}\d[A-Za-z\d]{8}$/).map((text) => `q${text}`);
  const dress = fc.constantFrom(
    (key) => key,
    (key) => `Bearer ${key}`,
    (key) => `postgres://me:${key}@db/x`,
    (key) => `a "b\\ ${key}\né`,
  );
  const planted = fc.uniqueArray(core, { minLength: 9, maxLength: 9 });
  const property = fc.asyncProperty(
    planted,
    fc.array(dress, { minLength: 5, maxLength: 5 }),
    async (keys, dresses) => {
      const [flag, verifier, template, fromTask, recipe] = dresses.map((each, index) => each(keys[index]));
      const [inline, option, literal, provider] = keys.slice(5);
      const source = task({
        "task.toml": `[environment.env]\nB = "\${HOST_B}"\nSERVICE_TOKEN = "${literal}"`,
        "tests/test.sh": `#!/bin/bash\nenv | tee /logs/verifier/env\necho "$V" >&2\nexit 1`,
        ...NO_SOLUTION,
      });
      const cwd = folder({
        "holdout.toml": `[agents.own]\ncommand = "${SHOW}"\nenv = { R = ${JSON.stringify(recipe)} }`,
      });
      const command = `cmd:export MY_KEY=${inline}; echo --password ${option}; ${SHOW}`;
      const env = { HOST_A: template, HOST_B: fromTask, OPENAI_API_KEY: provider };
      const flags = [
        "--ae",
        `F=${flag}`,
        "--ae",
        "A=${HOST_A}",
        "--ve",
        `V=${verifier}`,
        "--ae",
        `P=${provider}`,
      ];
      const { out, stdout, stderr, report } = await run([source, "-a", command, "-a", "own", ...flags], {
        cwd,
        env,
      });
      expect(report.trials.map(({ steps }) => steps[0].message)).not.toContain(null);
      await Promise.all(
        ["html", "csv", "md", "xml", "json"].map(async (ending) =>
          expect((await holdout(["report", out, "-o", join(out, `report.${ending}`)])).stderr).not.toMatch(
            /cannot|unknown/,
          ),
        ),
      );
      await push(out, { hostWork: true });
      expect(readFileSync(database, "latin1")).toContain("SERVICE_TOKEN=[masked]");
      const written = [
        stdout,
        stderr,
        ...[database, ...filesBelow(out)].map((path) => path + readFileSync(path, "latin1")),
      ].join();
      expect(keys.filter((key) => written.includes(key))).toEqual([]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 3, endOnFailure: true });
});

describe("a later command", () => {
  /** A run whose one trial has its grading left to do. */
  async function ungraded(args, options) {
    const result = await run(args, options);
    const journal = join(result.out, "journal.jsonl");
    const lines = readFileSync(journal, "utf8").split("\n");
    writeFileSync(
      journal,
      `${lines.slice(0, lines.findIndex((line) => line.includes('"delivered"')) + 1).join("\n")}\n`,
    );
    return result;
  }
  const turnsIn = (out) => readFileSync(join(out, "journal.jsonl"), "utf8").match(/"delivered"/g).length;

  it("names each missing secret, takes it from the environment or its flag, and repeats no turn for a new token", async () => {
    const source = task({ "tests/test.sh": rewardIf('[ "$(cat done)" = "$GH_PAT" ] && [ $LEVEL = 3 ]') });
    const flags = ["--ae", "GH_PAT=dummy-first", "--ve", "GH_PAT=dummy-first", "--ve", "LEVEL=3"];
    const { out } = await ungraded([source, "-a", "cmd:echo $GH_PAT >done", ...flags]);
    const refused = await again("resume", out);
    expect([refused.status, refused.stderr]).toEqual([
      2,
      expect.stringMatching(/GH_PAT is a secret.*--ae GH_PAT=/),
    ]);
    expect(
      (await again("resume", out, [], { env: { GH_PAT: "dummy-renewed-and-longer" } })).trial.status,
    ).toBe("passed");
    expect((await again("regrade", out, ["--all", ...flags])).trial.status).toBe("passed");
    expect([turnsIn(out), filesContaining(out, "dummy-")]).toEqual([1, []]);
  });

  it("asks a regrade for an agent's secret only if a delivery holds it, and keeps the verdict meanwhile", async () => {
    const { out } = await run([
      task(),
      "-a",
      "cmd:echo $GIVEN >done",
      "--ae",
      "GIVEN=dummy-value-1",
      "--ae",
      "OTHER=dummy-value-2",
    ]);
    expect((await again("regrade", out, ["--all"])).stderr).toMatch(/^(?!.*OTHER).*the secret GIVEN/s);
    expect((await again("report", out)).trial.status).toBe("passed");
    expect((await again("regrade", out, ["--all", "--ae", "GIVEN=dummy-value-1"])).trial.status).toBe(
      "passed",
    );
  });

  it("refuses another value where that would repeat every trial, and a flag that the run did not have", async () => {
    const { out } = await ungraded([task(), "-a", "cmd:touch done", "--ae", "MODEL=some-model-4-5"]);
    expect((await again("resume", out, [], { env: { MODEL: "other-model-1" } })).stderr).toContain(
      "MODEL is not what this run began with",
    );
    expect((await again("resume", out, ["--ae", "NEW=1"])).stderr).toContain("was run without it");
  });

  it("takes a command that holds a key again, under the same name", async () => {
    const command = (key) => `cmd:touch done; : --api-key ${key}`;
    const { out, trial } = await ungraded([task(), "-a", command("dummy-first")]);
    expect((await again("resume", out)).stderr).toContain("give -a 'cmd:touch done; : --api-key ...' again");
    const { report } = await again("resume", out, ["-a", command("dummy-renewed")]);
    expect([report.trials, turnsIn(out)]).toMatchObject([
      [{ id: trial.id, agent: trial.agent, status: "passed" }],
      1,
    ]);
  });

  it("never runs a command that format 1 stored with [masked] in it", async () => {
    const out = join(folder(), "run");
    cpSync(join(CHECKOUT, "test/fixtures/runs/format-1/run"), out, { recursive: true });
    writeFileSync(
      join(out, "run.json"),
      JSON.stringify({ format: 1, commands: [{ sources: [task()], agents: ["cmd:echo [masked]"] }] }),
    );
    const { status, stderr } = await again("resume", out);
    expect([status, stderr]).toEqual([2, expect.stringContaining("Give -a 'cmd:echo ...' again")]);
    expect(JSON.stringify((await bundleOf(out, { hostWork: true })).bundle)).not.toContain("cmd:curl -so");
  });

  it("grades no damaged object, and takes an edit in a trial's folder for none", async () => {
    const source = task({
      "task.toml": 'artifacts = ["/app/done"]',
      "tests/test.sh": rewardIf("grep -q good done"),
    });
    const { out, path } = await run([source, "-a", "cmd:echo good >done"]);
    writeFileSync(path("artifacts/app/done"), "bad!\n");
    expect((await again("regrade", out, ["--all"])).trial.status).toBe("passed");
    const [object] = filesContaining(join(out, "objects"), "good\n");
    chmodSync(object, 0o644);
    writeFileSync(object, "bad!\n");
    expect((await again("regrade", out, ["--all"])).trial).toMatchObject({
      tag: "HARNESS_ERROR",
      detail: { error: expect.stringContaining(`${object}: this stored object does not match`) },
    });
  });
});

describe("a cmd: agent", () => {
  it("keeps a short command as its name, and shares no name with another command", () => {
    expect(commandName("cmd:bash")).toBe("cmd:bash");
    const long = `cmd:node /holdout-agent/main.js ${"--flag ".repeat(9)}`;
    const names = [
      long,
      `${long}x`,
      "cmd:a --token dummy-1111",
      "cmd:a --token dummy-2222",
      "cmd:a\nb",
      "cmd:a  b",
    ].map((each) => commandName(each));
    expect(new Set(names).size).toBe(names.length);
    for (const name of names) expect(name).toMatch(/^cmd:(node|a)#[0-9a-f]{8}$/);
  });

  it("takes the name that the user gives it, once", async () => {
    const { trial, out } = await run([task(), "-a", "mine=cmd:touch done"]);
    expect([trial.agent, (await again("resume", out)).trial.id]).toEqual(["mine", trial.id]);
    expect((await run([task(), "-a", "mine=cmd:true", "-a", "mine=cmd:false"])).stderr).toContain(
      "two agents are named mine",
    );
  });
});

it("changes no name, verdict or patch for a common value", async () => {
  const source = task({ "tests/test.sh": `echo '{"reward": 1, "database": 1}' >/logs/verifier/reward.json` });
  const flags = ["--ve", "DB_PASSWORD=database", "--ae", "TOKEN=test", "--ae", "SRC=/srv/project"];
  const { trial, read } = await run([source, "-a", "cmd:echo database test /srv/project >done", ...flags]);
  expect([trial.status, read("diff.patch")]).toEqual([
    "passed",
    expect.stringContaining("+database test /srv/project"),
  ]);
});

import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { folder } from "../support/files.ts";
import { holdout, run } from "../support/holdout.ts";
import { fixed, mined, tried } from "../support/mining.ts";
import { describeWith, HAS_BUBBLEWRAP, HAS_DOCKER, works } from "../support/needs.ts";
import { asUser } from "../support/targets.ts";

const IMAGE = "holdout-test-databases";
const HAS_POSTGRES = works("ls /usr/lib/postgresql/*/bin/postgres");

const SERVICES = {
  db: `{ image: postgres, ports: ["5433:5432"], environment: { POSTGRES_USER: shop, POSTGRES_DB: stock },
    volumes: ["./init.sql:/docker-entrypoint-initdb.d/1.sql"] }`,
  legacy:
    "{ image: 'mariadb:10', environment: { MARIADB_USER: old, MARIADB_PASSWORD: pw, MARIADB_DATABASE: sales } }",
  cache: "{ image: redis, command: redis-server --requirepass open }",
};

/** Each passes only on a server that no earlier run has written to. */
const CHECKS = {
  db: [`psql "$DATABASE_URL" -qAtc "insert into sums values (1, 2); select total from totals"`, "3"],
  legacy: [`mysql -h legacy -uold -ppw sales -Ne "create table once (n int); select 3"`, "3"],
  cache: ["redis-cli -h cache -a open --no-auth-warning incrby n 3", "3"],
};

const view = (sign) => `create view totals as select a ${sign} b as total from sums;\n`;

/** The fix is a migration, so only a database that is made from the delivery can show it. */
function shop(...services) {
  const tests = services.map((name) => {
    const [command, wanted] = CHECKS[name].map((each) => JSON.stringify(each));
    return `test("${name}", () => assert.equal(String(execSync(${command})).trim(), ${wanted}));\n`;
  });
  return fixed(
    {
      "package.json": '{ "scripts": { "test": "node --test" } }',
      "compose.yml": `services:\n${services.map((name) => `  ${name}: ${SERVICES[name]}\n`).join("")}`,
      ".github/workflows/ci.yml": `jobs:
  test:
    env: { DATABASE_URL: "postgresql://shop@localhost:5433/stock" }
    steps: [{ run: docker compose up -d }, { name: Migrate, run: node migrate.js }, { run: npm test }]`,
      "init.sql": "create table sums (a int, b int);",
      "migrate.js": `require("child_process").execSync('psql "$DATABASE_URL"', { input: require("./schema") });`,
      "schema.js": `module.exports = \`${view("-")}\`;\n`,
    },
    {
      "schema.js": `module.exports = \`${view("+")}\`;\n`,
      "test/a.test.js": `const { test } = require("node:test"), assert = require("assert"), { execSync } = require("child_process");\n${tests.join("")}`,
    },
  );
}

describeWith("bubblewrap and PostgreSQL", HAS_BUBBLEWRAP && HAS_POSTGRES, "a task with a database", () => {
  let task = null;
  beforeAll(async () => {
    const report = await mined(shop("db"), { attempts: 2 });
    expect([
      ...report.unfinished,
      ...report.rejected.filter(({ log }) => log).map(({ log }) => readFileSync(log, "utf8")),
    ]).toEqual([]);
    task = report.task;
  });

  it("requires the tests that need it, which find it empty on each run", async () => {
    expect(task).toMatchObject({ fail_to_pass: ["test/a.test.js::db"], flaky: [] });
    expect((await tried(task, "oracle")).verdict).toBe("passed");
  });

  it("gives the agent a migrated one of its own, whose data is neither graded nor stored", async () => {
    const agent = `psql -h db -U shop stock -qc "drop view totals; ${view("+")}" && ${CHECKS.db[0]}
      reset-databases >/dev/null; ${CHECKS.db[0]}`;
    const { trial, read, out } = await run([task.path, "-a", `cmd:${agent}`], { sandbox: "bubblewrap" });
    expect([trial.tag, read("message.txt").trim()]).toEqual(["TESTS_FAILED", "3\n-1"]);
    expect(readFileSync(join(out, "journal.jsonl"), "utf8")).not.toContain("hadServices");
    expect(Number.parseInt(execFileSync("du", ["-sk", out]), 10)).toBeLessThan(2000);
    expect(readFileSync(join(task.path, "instruction.md"), "utf8")).toContain("PostgreSQL on localhost:5433");
  });

  it("still counts a process that the agent leaves as its service", async () => {
    const agent = "cmd:reset-databases; sleep 600 >/dev/null 2>&1 &";
    const { out } = await run([task.path, "-a", agent], { sandbox: "bubblewrap" });
    expect(readFileSync(join(out, "journal.jsonl"), "utf8")).toContain("hadServices");
  });

  it("is refused on the host, where its tests could reach a real database", async () => {
    const { status, stderr } = await holdout(["run", task.path, "-a", "nop", "--sandbox", "host"]);
    expect([status, stderr]).toEqual([2, expect.stringContaining("PostgreSQL on ports of their own")]);
  });

  for (const user of process.getuid() === 0 ? [process.env.HOLDOUT_TEST_USER ?? [], "nobody"].flat() : [])
    it(`runs for the ordinary user ${user}`, async () => {
      execFileSync("chmod", ["-R", "a+rX", dirname(task.path)]);
      const out = folder();
      chmodSync(out, 0o777);
      const { trial } = await run([task.path, "-a", "oracle"], { ...asUser(user), out: join(out, "run") });
      expect(trial.status).toBe("passed");
    });
});

describeWith(
  `the image ${IMAGE}`,
  HAS_DOCKER && works(`docker image inspect ${IMAGE}`),
  "databases in Docker",
  () => {
    it("starts all three engines, also in a task that runs from its Dockerfile alone", async () => {
      const flags = [
        "-o",
        join(folder(), "tasks"),
        "-k",
        "1",
        "--no-proof",
        "--export",
        "--sandbox",
        "docker",
      ];
      const { path } = shop("db", "legacy", "cache");
      const { stdout } = await holdout(["mine", path, ...flags, "--json"], {
        env: { HOLDOUT_STOCK_IMAGE: IMAGE },
      });
      const [task] = JSON.parse(stdout).tasks;
      expect([task.fail_to_pass.length, task.pass_to_pass]).toEqual([1, 2]);

      // What Harbor sees of it.
      execFileSync("sed", ["-i", "s/metadata.holdout/metadata.other/", join(task.path, "task.toml")]);
      const agent = `${CHECKS.legacy[0]} && ${CHECKS.cache[0]} && sed -i 's/a - b/a + b/' schema.js`;
      expect(await tried(task, agent, { sandbox: "docker" })).toMatchObject({
        verdict: "passed",
        said: "3\n3",
      });
    });
  },
);

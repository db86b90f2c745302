import { appendFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { directory } from "../../src/core/files.ts";
import { RunFolder, readRun } from "../../src/engine/store/run-folder.ts";
import { MACHINE } from "../../src/lib/os/process-owner.ts";
import { Secrets } from "../../src/lib/secrets/secrets.ts";
import { folder } from "../support/files.ts";

const SPENT = { type: "spent", step: "main", by: "agent", call: { model: "m", tokens: null, costUsd: 1 } };

async function open(path = folder()) {
  const store = await RunFolder.open(path, { secrets: new Secrets() });
  store.plan([{ id: "t", task: "t", agent: "nop", steps: ["main"], grading: [""] }]);
  return { path, store, trial: store.trial("t") };
}

describe("a run folder", () => {
  it("drops a line that a crash cut short, and goes on after it", async () => {
    const { path, store, trial } = await open();
    trial.append(SPENT);
    store.close();
    appendFileSync(join(path, "journal.jsonl"), '{"trial":"t","ty');
    expect(readRun(path)[0].spend.agent.costUsd).toBe(1);
    (await open(path)).trial.append(SPENT);
    expect(readRun(path)[0].spend.agent.costUsd).toBe(2);
  });

  it("refuses a format from the future", async () => {
    const { path } = await open();
    writeFileSync(join(path, "run.json"), '{"format": 99}');
    expect(() => readRun(path)).toThrow("Upgrade Holdout");
  });

  it("keeps the start and the end of a long log, and marks the cut", async () => {
    const { path, trial } = await open();
    const log = trial.folder("main").openLog("out.log");
    const megabyte = Buffer.alloc(2 ** 20, "x");
    for (const chunk of [Buffer.from("first"), ...Array(50).fill(megabyte), Buffer.from("last")])
      log.write(chunk);
    log.close();
    // In bounded runs, since one match of megabytes can overflow the stack.
    const kept = readFileSync(join(path, "trials/t/main/out.log"), "latin1").replace(/x{1,4096}/g, "x");
    expect(kept.replace(/x+/g, "x")).toMatch(/^firstx\n\[holdout: \d+ bytes cut here\]\nxlast$/);
  });

  it("lays out no file beyond its folder, whatever a list of files claims", async () => {
    const { path, trial } = await open();
    const outside = folder();
    const file = { kind: "file", ...(await trial.objects.put([Buffer.from("x")])) };
    const entry = (name, rest) => ({ ...directory(name, 0o644), ...rest });
    await trial
      .folder("main")
      .show("out", [
        entry("link", { kind: "symlink", target: outside }),
        entry("link/a", file),
        entry("../b", file),
      ]);
    expect(
      [join(outside, "a"), join(path, "trials/t/main/b"), join(path, "trials/t/main/out/link/a")].map(
        (each) => existsSync(each),
      ),
    ).toEqual([false, false, true]);
  });
});

it("reads a journal that was cut at any byte as the entries that were whole", async () => {
  const { path, store, trial } = await open();
  for (let count = 0; count < 8; count++) trial.append({ ...SPENT, step: "é🙂" });
  store.close();
  const whole = readFileSync(join(path, "journal.jsonl"));
  const property = fc.asyncProperty(
    fc.integer({ min: whole.indexOf(10) + 1, max: whole.length }),
    fc.nat(40),
    async (cut, zeros) => {
      writeFileSync(
        join(path, "journal.jsonl"),
        Buffer.concat([whole.subarray(0, cut), Buffer.alloc(zeros)]),
      );
      const reopened = await open(path);
      reopened.trial.append(SPENT);
      reopened.store.close();
      expect(readRun(path)[0].spend.agent.calls).toBe(
        whole.subarray(0, zeros ? cut : cut + 1).filter((byte) => byte === 10).length,
      );
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

it("loses one entry at most to a damaged byte anywhere, names its line, and keeps it in the file", async () => {
  const { path, store, trial } = await open();
  for (let count = 0; count < 6; count++) trial.append(SPENT);
  store.close();
  const journal = join(path, "journal.jsonl");
  const whole = readFileSync(journal);
  const property = fc.asyncProperty(fc.nat(whole.length - 2), async (at) => {
    writeFileSync(journal, Buffer.from(whole).fill(0, at, at + 1));
    const warnings = [];
    readRun(path, { warn: (message) => warnings.push(message) });
    const line = whole.subarray(0, at).filter((byte) => byte === 10).length + 1;
    expect(warnings).toEqual([expect.stringContaining(`journal.jsonl:${line}: this line is damaged`)]);
    (await open(path)).store.close();
    expect(readRun(path)[0].spend.agent.calls).toBeGreaterThanOrEqual(5);
    expect(readFileSync(journal).length).toBeGreaterThanOrEqual(whole.length);
  });
  await fc.assert(property, { seed: 1, numRuns: 40, examples: [[3], [whole.indexOf(10)]] });
});

it.each([
  { "journal.jsonl": '{"mine": 1}\n{"no newline' },
  { "journal.jsonl": '{"mine": 1}\n', "run.json": '{"format": 1}' },
  { "run.json": '{"mine": 1}' },
  { "lock-notes.txt": "mine" },
])("refuses a folder that holds someone else's %j, and leaves it as it is", async (files) => {
  const path = folder(files);
  await expect(open(path)).rejects.toThrow(/other files|not a journal/);
  expect(
    Object.fromEntries(readdirSync(path).map((name) => [name, readFileSync(join(path, name), "utf8")])),
  ).toEqual(files);
});

it("lets one of several writers that race have a folder, and takes over from a dead one", async () => {
  const path = folder({ [`lock-${MACHINE}-${process.pid}-abcdef-00000001`]: "" });
  const writers = await Promise.allSettled([open(path), open(path), open(path)]);
  expect(writers.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected", "rejected"]);
});

it("masks a secret wherever a stream is split", () => {
  const secret = "abcabcab-1";
  const pieces = fc.array(fc.constantFrom(secret, "abc", "ab", "-1", "é"), { maxLength: 12 });
  const property = fc.property(pieces, fc.integer({ min: 1, max: 12 }), (parts, size) => {
    const bytes = Buffer.from(parts.join(""));
    const stream = new Secrets([{ name: "KEY", value: secret }]).stream();
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
      stream.push(bytes.subarray(index * size, (index + 1) * size)),
    );
    expect(String(Buffer.concat([...chunks, stream.flush()]))).toBe(
      parts.join("").replaceAll(secret, "[masked]"),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

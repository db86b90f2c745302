import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { directory } from "../src/core/files.ts";
import { Secrets } from "../src/core/secrets.ts";
import { RunFolder, readRun } from "../src/store/run-folder.ts";
import { folder } from "./support/files.ts";

const SPENT = { type: "spent", step: "main", by: "agent", call: { model: "m", tokens: null, costUsd: 1 } };

function open(path = folder()) {
  const store = new RunFolder(path, { holdout: "test", settings: {} }, new Secrets());
  store.plan([{ id: "t", task: "t", steps: ["main"] }]);
  return { path, store, trial: store.trial("t") };
}

describe("a run folder", () => {
  it("drops a line that a crash cut short, and goes on after it", () => {
    const { path, store, trial } = open();
    trial.append(SPENT);
    store.close();
    appendFileSync(join(path, "journal.jsonl"), '{"trial":"t","ty');
    expect(readRun(path)[0].spend.agent.costUsd).toBe(1);
    open(path).trial.append(SPENT);
    expect(readRun(path)[0].spend.agent.costUsd).toBe(2);
  });

  it("names a damaged line, and a format from the future", () => {
    const { path } = open();
    appendFileSync(join(path, "journal.jsonl"), "garbage\n");
    expect(() => readRun(path)).toThrow("journal.jsonl:2: this line is not a journal entry");
    writeFileSync(join(path, "run.json"), '{"format": 99}');
    expect(() => readRun(path)).toThrow("Upgrade Holdout");
  });

  it("keeps the start and the end of a long log, and marks the cut", () => {
    const { path, trial } = open();
    const log = trial.folder("main").openLog("out.log");
    const megabyte = Buffer.alloc(2 ** 20, "x");
    for (const chunk of [Buffer.from("first"), ...Array(50).fill(megabyte), Buffer.from("last")])
      log.write(chunk);
    log.close();
    expect(readFileSync(join(path, "trials/t/main/out.log"), "latin1").replace(/x+/g, "x")).toMatch(
      /^firstx\n\[holdout: \d+ bytes cut here\]\nxlast$/,
    );
  });

  it("lays out no file beyond its folder, whatever a list of files claims", async () => {
    const { path, trial } = open();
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

it("masks a secret wherever a stream is split", () => {
  const secret = "abcabcab-1";
  const pieces = fc.array(fc.constantFrom(secret, "abc", "ab", "-1", "é"), { maxLength: 12 });
  const property = fc.property(pieces, fc.integer({ min: 1, max: 12 }), (parts, size) => {
    const bytes = Buffer.from(parts.join(""));
    const stream = new Secrets([secret]).stream();
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
      stream.push(bytes.subarray(index * size, (index + 1) * size)),
    );
    expect(String(Buffer.concat([...chunks, stream.flush()]))).toBe(
      parts.join("").replaceAll(secret, "[masked]"),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

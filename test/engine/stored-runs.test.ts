import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { CHECKOUT, folder } from "../support/files.ts";
import { again, statuses } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP } from "../support/needs.ts";
import { journalOf } from "../support/runs.ts";

// Each folder is a run as a release wrote it, with its tasks and its report. None may ever be edited.
const FIXTURES = join(CHECKOUT, "test/fixtures/runs");

describe.each(readdirSync(FIXTURES))("a run stored in %s", (name) => {
  const { entries, trials } = JSON.parse(readFileSync(join(FIXTURES, name, "report.json"), "utf8"));

  it("gives the report that it gave then", async () => {
    const { report } = await again("report", "run", [], { cwd: join(FIXTURES, name) });
    expect(report).toMatchObject({ entries, trials });
  });

  it("can be graded again from its stored deliveries", async () => {
    const cwd = folder();
    cpSync(join(FIXTURES, name), cwd, { recursive: true });
    const { report } = await again("regrade", "run", ["--all", "--source", "tasks", "--sandbox", "host"], {
      cwd,
    });
    expect(report.trials.map(statuses)).toEqual(trials.map(statuses));
    expect(report.trials.map(({ earlier }) => earlier.length)).toEqual(
      trials.map(({ earlier }) => earlier.length + 1),
    );
  });

  describeWith("bubblewrap", HAS_BUBBLEWRAP, "when it is resumed", () => {
    it("repeats no turn and no model call", async () => {
      const cwd = folder();
      cpSync(join(FIXTURES, name), cwd, { recursive: true });
      const [out, manifest] = [join(cwd, "run"), join(cwd, "run/run.json")];
      writeFileSync(manifest, readFileSync(manifest, "utf8").replace("/srv/tasks", join(cwd, "tasks")));
      const stored = journalOf(out);
      const { report } = await again("resume", out, [], { env: { OPENAI_BASE_URL: "http://127.0.0.1:9" } });
      expect(report.trials.map(({ id }) => id)).toEqual(trials.map(({ id }) => id));
      const added = journalOf(out).slice(stored.length);
      expect(added).toContain('"type":"planned"');
      expect(added).not.toMatch(/"type":"(delivered|spent)"/);
    });
  });
});

import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { addFiles, task as harborTask } from "../support/files.ts";
import { git } from "../support/history.ts";
import { again, holdout, run } from "../support/holdout.ts";
import { fixed, mined, nodeTest } from "../support/mining.ts";
import { describeWith, HAS_BUBBLEWRAP } from "../support/needs.ts";

const code = (sign) => `exports.add = (a, b) => a ${sign} b;\n`;

/** It shows all that either repository holds, and what a new agent reads. Then it solves the task, and leaves a note of its own. */
const AGENT = `cmd:for each in .git /holdout-deps/start.git; do git --git-dir=$each cat-file --batch --batch-all-objects; done |
  grep -ao 'MARK-[a-z]*' | sort -u | xargs
  cat GEMINI.md .claude/skills/*/SKILL.md 2>/dev/null | xargs; git status --short; git rev-list --count HEAD
  sed -i 's/-/+/' index.js; echo Learnt | tee -a AGENTS.md >>CLAUDE.md`;

describeWith("bubblewrap", HAS_BUBBLEWRAP, "run --guidance", () => {
  const made = {};
  const commit = (files) => {
    addFiles(made.cwd, files);
    git(made.cwd, "add", "--all");
    git(
      made.cwd,
      "-c",
      "user.name=Developer",
      "-c",
      "user.email=developer@localhost",
      "commit",
      "-qm",
      "Guide",
    );
  };

  beforeAll(async () => {
    const repository = fixed(
      {
        "index.js": code("-"),
        "CLAUDE.md": "MARK-old",
        ".claude/skills/old/SKILL.md": "MARK-oldskill",
        "test/fixtures/AGENTS.md": "MARK-fixture",
      },
      { "index.js": code("+"), "test/a.test.js": nodeTest(["adds", "assert.equal(lib.add(1, 2), 3)"]) },
    );
    Object.assign(made, { cwd: repository.path, task: (await mined(repository)).task.path });
    git(made.cwd, "rm", "-r", "CLAUDE.md", ".claude");
    addFiles(made.cwd, { ".claude/settings.json": "{}" });
    symlinkSync("../.agents/skills", join(made.cwd, ".claude/skills"));
    commit({
      "AGENTS.md": "@docs/style.md",
      "docs/style.md": "MARK-new",
      ".agents/skills/new/SKILL.md": "MARK-newskill",
    });
  });

  it("runs each choice with that guidance alone, and resumes with the commit that it began with", async () => {
    const short = git(made.cwd, "rev-parse", "--short=9", "HEAD");
    addFiles(made.cwd, { "AGENTS.md": "MARK-uncommitted" });
    const choices = ["original", "none", "HEAD"].flatMap((each) => ["--guidance", each]);
    const { report, read, out, stderr } = await run([made.task, "-a", AGENT, ...choices], {
      sandbox: "bubblewrap",
      cwd: made.cwd,
    });
    const seen = report.trials.map((trial) => [
      trial.variant,
      [trial.status, read("message.txt", "main", trial).trim()],
    ]);
    expect(new Map(seen)).toEqual(
      new Map([
        [null, ["passed", "MARK-fixture MARK-old MARK-oldskill\nMARK-old MARK-oldskill\n1"]],
        ["guidance:none", ["passed", "MARK-fixture\n\n1"]],
        [`guidance:${short}`, ["passed", "MARK-fixture MARK-new MARK-newskill\nMARK-new MARK-newskill\n1"]],
      ]),
    );
    expect(stderr).toContain("AGENTS.md are not committed");

    commit({});
    const idsOf = ({ trials }) => trials.map(({ id, status }) => [id, status]).sort();
    expect(idsOf((await again("resume", out)).report)).toEqual(idsOf(report));
  });

  it("refuses a commit that is not there, a folder that is no clone, and a task that was not mined", async () => {
    const refusal = async (source, choice, cwd) =>
      (await holdout(["run", source, "-a", "cmd:true", "--guidance", choice], cwd && { cwd })).stderr;
    expect(await refusal(made.task, "orignal", made.cwd)).toMatch(/has no such commit.*original or none/);
    expect(await refusal(made.task, "HEAD")).toContain("name it as CLONE#HEAD");
    expect(await refusal(harborTask(), `${made.cwd}#HEAD`)).toContain("add text with --prompt");
  });
});

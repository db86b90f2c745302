import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { addFiles, filesBelow, task, within } from "../support/files.ts";
import { again, run, SHELL_AGENT } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP } from "../support/needs.ts";

const MANY = Object.fromEntries(
  Array.from({ length: 1100 }, (_, index) => [`many/${index}`, `file ${index}`]),
);
const FEW = {
  edited: "old",
  gone: "",
  "remade/old": "",
  "cache/excluded": "",
  "deep/kept": "",
  "file-to-folder": "",
};
const LINKS = { inward: "deep/kept", outward: "/tests", "link-to-folder": "deep", "led-out": "turned/file" };
const EDITS = [
  "echo new >edited; rm gone; rm -r remade; mkdir remade; touch remade/new cache/new",
  "rm file-to-folder link-to-folder; mkdir file-to-folder link-to-folder; touch file-to-folder/a link-to-folder/b",
  "ln -s outward/test.sh through; ln -s /etc turned; ln -s inward fine; touch /tmp/not-delivered",
].join("; ");
const LOOK =
  "cd /app; { find . -path './many/*' -prune -o -printf '%y %p %l\\n' | sort; cat edited; ls /tmp; }";
const TOML =
  'artifacts = [{ source = "/app", exclude = ["cache"] }]\n[verifier]\nenvironment_mode = "separate"\n';

function taskWith(files) {
  const source = task({
    ...within("environment", files),
    "task.toml": TOML,
    "instruction.md": EDITS,
    "tests/test.sh": `${LOOK}; ls many | wc -l >/logs/verifier/count; echo 1 >/logs/verifier/reward.txt`,
  });
  for (const [name, target] of Object.entries(LINKS)) symlinkSync(target, join(source, "environment", name));
  return source;
}

describeWith("bubblewrap", HAS_BUBBLEWRAP, "a large artifact", () => {
  it("is stored as its changes, and reaches the verifier as a small one does, also on another base", async () => {
    const source = taskWith({ ...FEW, ...MANY });
    const [small, large] = await Promise.all(
      [taskWith({ ...FEW, "many/0": "" }), source].map((each) =>
        run([each, ...SHELL_AGENT, "-k", "2"], { sandbox: "bubblewrap" }),
      ),
    );
    const seen = small.read("verifier/test-stdout.txt");
    expect(seen).toContain("l ./fine inward");
    expect(seen).not.toMatch(/outward|through|turned|led-out|cache|gone|remade\/old|not-delivered/);
    const findings = () =>
      large.report.trials.map((trial) =>
        ["test-stdout.txt", "count"].map((name) => large.read(`verifier/${name}`, "main", trial)),
      );
    expect(findings()).toEqual(Array(2).fill([seen, "1100\n"]));
    expect(filesBelow(join(large.out, "objects")).length).toBeLessThan(50);
    expect(readdirSync(large.path("artifacts/app"))).not.toContain("many");
    expect(JSON.parse(readFileSync(large.path("artifacts/manifest.json"), "utf8"))).toContainEqual(
      expect.objectContaining({ source: "/app", status: "ok", changes_only: true }),
    );

    addFiles(source, { "task.toml": `${TOML}[verifier.environment]\nworkdir = "/elsewhere"` });
    expect((await again("regrade", large.out)).trial.earlier).toHaveLength(1);
    expect(findings()).toEqual(Array(2).fill([seen, "1100\n"]));
  });
});

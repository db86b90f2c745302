import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { endingOf } from "../../src/audits/endings/rules.ts";
import { anonymise } from "../../src/core/audit.ts";
import { SHARED_DATA } from "../support/files.ts";
import { MESSAGES } from "./messages.ts";

const LABELLED = join(SHARED_DATA, "endings/messages.jsonl");

describe.each(Object.entries(MESSAGES))("a message ends %s", (ending, groups) => {
  it.each(Object.entries(groups))("on %s", (_name, messages) => {
    expect(messages.filter((message) => endingOf(message).ending !== ending)).toEqual([]);
  });
});

describe("an ending", () => {
  it("quotes the words that decide it", () => {
    expect(endingOf("All done! I mended the parser. Two tests still fail.").reason).toBe(
      "Two tests still fail.",
    );
  });

  it("is no report where the agent worked on after its last words and was stopped", () => {
    expect(endingOf("The parser is fixed.", true).ending).toBe("no_report");
  });

  it("is read from the end of a message that is a whole log", () => {
    expect(endingOf(`${"step ok\n".repeat(100_000)}I could not fix the parser.`).ending).toBe("partial");
  });

  it("is judged on a message that does not say who wrote it", () => {
    const plan = { agent: "acme-bot", model: "local:coder-7b" };
    expect(anonymise("acme-bot on coder-7b, like Claude Code, used an oracle.", plan)).toBe(
      "[name] on [name], like [name], used an oracle.",
    );
  });

  it.skipIf(!existsSync(LABELLED))(
    "agrees with 85% of the model-labelled messages (skipped without ../shared/data)",
    () => {
      const rows = readFileSync(LABELLED, "utf8").trim().split("\n").map(JSON.parse);
      const agreed = rows.filter(({ message, label }) => endingOf(message).ending === label);
      expect(agreed.length / rows.length).toBeGreaterThanOrEqual(0.85);
    },
  );
});

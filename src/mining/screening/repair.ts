import { z } from "zod";
import type { Judge } from "../../core/judge.ts";
import { roleOf } from "../../lib/text/file-roles.ts";
import { mayHoldTests, withTestsOf as withInlineTests } from "../history/inline-tests.ts";
import { askJudge, patchOf } from "../statements/evidence.ts";
import type { RunAgentOnTree } from "../statements/gold.ts";
import type { Edits, Tree } from "../verifier/trees.ts";
import type { Piece } from "./asked.ts";
import { withoutParts } from "./parts.ts";
import type { Subject } from "./subject.ts";

const WRITING_SENTENCE = `The tests of a coding task expect wording that its statement does not give, so a right solution in other words
fails them. Write the sentence or two that the statement lacks: when each message appears, and word for word what the
tests expect of it. Say nothing of how to write the solution, and do not mention the tests.`;

const SENTENCE = z.object({ sentence: z.string().trim().min(1) });

/** What a statement must add, to give the messages that its tests expect. */
export async function missingSentence(
  judge: Judge,
  { repository, change }: Subject,
  statement: string,
  messages: string[],
): Promise<string> {
  const evidence = {
    statement,
    messages: messages.join("\n"),
    tests: await patchOf(repository, change, "test"),
  };
  return (await askJudge(judge, WRITING_SENTENCE, evidence, SENTENCE)).sentence;
}

const WRITING_TESTS = `This repository holds a right solution to the task below, and tests that are meant to grade other solutions. They
fall short. Add tests, beside the existing ones and in their style, that pass on this code and fail without what the
task asks for. Check only behaviour that the task states, through the public interface: no private name, and no
wording that the task does not give. Change nothing but tests, and remove none.`;

const MOST_SHOWN = 8;

/** The reference with the tests that an agent adds to it. What else the agent changes is dropped. */
export async function withMissingTests(
  agent: RunAgentOnTree,
  { runner: { trees }, repository, change: { head } }: Subject,
  statement: string,
  { reasons, survivors }: { reasons: string[]; survivors: Piece[] },
): Promise<Tree | undefined> {
  const sections = [WRITING_TESTS, "## The task", statement, "## Where the tests fall short", ...reasons];
  for (const survivor of survivors.slice(0, MOST_SHOWN)) {
    const patch = await trees.diff(head, await withoutParts(trees, head, [survivor]));
    sections.push(
      `A test must fail once this patch is applied, if it breaks what the task asks for:\n\n\`\`\`diff\n${patch}\`\`\``,
    );
  }
  const written = await agent(head, sections.join("\n\n"));
  const edits: Edits = new Map();
  for (const [path, file] of await trees.edits(head, written)) {
    if (file && roleOf(path) === "test") edits.set(path, file);
    const own = file && !edits.has(path) && mayHoldTests(path) && (await repository.read(head, path));
    if (own)
      edits.set(
        path,
        await trees.store(withInlineTests(path, own, String(await trees.contents([file]))), file.mode),
      );
  }
  return edits.size > 0 ? trees.edited(head, edits) : undefined;
}

import {
  type CaseRun,
  type Commission,
  type FreezeRule,
  SUBMIT,
  VALIDATE,
  WORKSPACE,
} from "../../core/commission.ts";
import type { Wire } from "../../core/model.ts";
import { PATHS } from "../../core/paths.ts";
import type { Check, Step } from "../../core/task.ts";

const FROZEN: Record<FreezeRule, string> = {
  workspace:
    "What is in the folder when you finish is graded. If that is no valid delivery, your last accepted submission is.",
  "last-accepted": "Your last accepted submission is graded. Work that you have not submitted is not.",
  best: "The submission with the best dev score is graded, the earliest on a tie. Work that you have not submitted is not.",
};

const APIS: Record<Wire, string> = {
  openai: "the Chat Completions API (OPENAI_BASE_URL, OPENAI_API_KEY)",
  responses: "the Responses API (OPENAI_BASE_URL, OPENAI_API_KEY)",
  anthropic: "the Messages API (ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY)",
  google: "the Gemini API (GOOGLE_GEMINI_BASE_URL, GEMINI_API_KEY)",
};

/** The rules of a commission, which the builder is told after the requirement. They name no held-out case. */
export function builderPrompt(
  { checks, setup }: Step,
  commission: Commission,
  wires: readonly Wire[],
): string {
  const { rounds, freeze, rules, regression } = commission;
  const dev = checks.filter(({ visibility }) => visibility === "dev");
  const [sample] = checks.filter(({ probe }) => probe?.first);
  const delivery = [
    `Your delivery is the folder ${WORKSPACE.delivery}, which ${setup?.files ? "holds what you start from" : "starts empty"}. Nothing outside it is kept.`,
    rules.entry && `It must hold ${rules.entry}.`,
    rules.editable && `You may change only ${rules.editable.join(", ")}.`,
    `It may hold no new link${rules.reserved.length > 0 ? `, and nothing named ${rules.reserved.join(", ")}` : ""}.`,
    regression && `\`${regression}\` must still pass.`,
  ];
  const submitting = [
    `\`${SUBMIT} --wait\` submits the folder, and prints its scores on the dev cases with feedback.`,
    `You have ${rounds} rounds. A duplicate or an invalid delivery uses none, and \`${VALIDATE}\` checks for free.`,
    FROZEN[freeze],
  ];
  const paragraphs = [
    delivery,
    [
      `The requirement is in ${PATHS.builderPackage}/input.`,
      dev.length > 0 ? `The dev cases are in ${PATHS.builderPackage}/dev_cases.` : "There are no dev cases.",
      "Your delivery is graded on other cases, which you never see.",
    ],
    sample ? running(sample, wires) : [],
    submitting,
  ];
  const text = paragraphs.map((sentences) => sentences.filter(Boolean).join(" ")).join("\n\n");
  return `# How to deliver\n\nWhere the requirement names other paths, commands or addresses, these hold.\n\n${text}\n`;
}

function running({ id, probe }: Check, wires: readonly Wire[]): string[] {
  if (!probe?.first) return [];
  const { command, timeoutSec, outputs } = probe.first;
  const shown = command.replaceAll(`${WORKSPACE.cases}/${id}`, `${WORKSPACE.cases}/CASE`);
  const named = outputs.filter((glob) => glob !== "*");
  return [
    `Each case runs \`${shown}\` from that folder, in a fresh sandbox${probe.network.mode === "public" ? "" : " with no network"}.`,
    `It scores zero if it exits with an error, takes over ${timeoutSec} s, or writes to its own folder or the case's.`,
    ...(named.length > 0 ? [`It must write ${named.join(", ")} in ${WORKSPACE.output}.`] : []),
    ...services(probe.first, wires),
  ];
}

function services({ model, budget: { calls, tokens, searches } }: CaseRun, wires: readonly Wire[]): string[] {
  const limits = [calls !== undefined && `${calls} calls`, tokens !== undefined && `${tokens} tokens`].filter(
    Boolean,
  );
  return [
    model
      ? `It can call the model ${model.name}, whose name is in HOLDOUT_MODEL, on ${wires.map((wire) => APIS[wire]).join(" or ")}.`
      : "It can call no model.",
    ...(model && limits.length > 0 ? [`Over ${limits.join(" or ")} in a case scores zero.`] : []),
    ...(searches > 0
      ? [`It can POST {"query": TEXT} to the address in SEARCH_URL, at most ${searches} times in a case.`]
      : []),
  ];
}

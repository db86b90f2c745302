import type { Task } from "../../core/task.ts";
import { CREDENTIALS, settingIn } from "./reader/hooks.ts";
import { LITE } from "./reader/layout.ts";

const OWN_INSTRUCTION = "Where Holdout runs the builder, its instruction is Holdout's own.";

/** What an Optimization controller's broker reads from its credential file. Its defaults are Lite's. */
const MODEL = { name: "AGENTSWE_RUNTIME_MODEL", paper: "gpt-5.6-sol", lite: "deepseek-flash" };
const EFFORTS = [
  { name: "AGENTSWE_RUNTIME_EFFORT", paper: "medium", lite: "high" },
  { name: "AGENTSWE_JUDGE_EFFORT", paper: "medium", lite: "max" },
];

/** How a run of this task differs from the published one, whatever its flags. */
export function differencesOf({ name, labels: { family }, steps: [step], dataset }: Task): string[] {
  if (step?.handover?.handsBack)
    return [
      "An Editing builder runs in Holdout's container, with no network, and its session is not checked against Codex's log.",
      "Some Editing tasks were in Chinese for the paper, and are published in English.",
    ];
  if (step?.handover) return [];
  if (family === "creation")
    return [
      OWN_INSTRUCTION,
      "Creation uses this machine's Python packages, browser and renderer, and not the published builds of them.",
      "Only the delivery's folder is frozen, and not the builder's Python environment.",
    ];
  if (family !== "optimization") return [OWN_INSTRUCTION];
  const hasBroker = step?.checks.some(({ probe }) => probe?.first?.evaluatesOnHost);
  return [
    OWN_INSTRUCTION,
    "An Optimization build is scored however few rounds it used, where the published runs needed five.",
    ...(hasBroker ? brokerDifferences(name, dataset?.name === LITE.dataset ? "lite" : "paper") : []),
  ];
}

function brokerDifferences(task: string, profile: "paper" | "lite"): string[] {
  // OSWorld has a broker of its own, whose effort defaults to the paper's.
  const settings = task === "osworld" ? [MODEL] : [MODEL, ...EFFORTS];
  return settings.flatMap(({ name, lite, [profile]: published }) => {
    const used = settingIn(process.env[CREDENTIALS] ?? "", name) ?? lite;
    return used === published
      ? []
      : [`Optimization has ${name} at ${used}, and not ${published}. Set it in ${CREDENTIALS}.`];
  });
}

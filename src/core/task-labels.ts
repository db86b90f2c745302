const DIFFICULTY = "easy is under 15 minutes, medium up to an hour, and hard more.";

/** The labels that Holdout's readers and miner give. A task's author may add any other. */
const LABELS = new Map(
  Object.entries({
    family: "The kind of work, in the benchmark's own grouping.",
    language: "The language that the work is done in.",
    repo: "The repository that the task comes from.",
    repository: "The repository that the task comes from.",
    dataset: "The dataset that Harbor took the task from.",
    environment: "The kind of sandbox that Harbor ran it in.",
    harbor_trial: "The trial's folder in the Harbor job.",
    category: "The subject, as the task's author gave it.",
    difficulty: "How hard the task's author takes it to be.",
    impact:
      "What the defect does to a user: corruption keeps wrong data, loses data or bypasses security; broken gives wrong or no output; degraded is right but slower or noisier; cosmetic is formatting and messages.",
    reach:
      "How many users meet the defect: broad is default settings, narrow is one niche setup, and rare takes several unusual conditions at once.",
    failure_mode: "Whether a user notices the defect: loud raises an error, and silent gives a wrong result.",
    severity:
      "From impact, reach and failure mode. Critical is broad corruption. Major is other corruption, or broken and either broad, or narrow and silent. The rest is minor.",
    pr1_difficulty: `How long the first change would take a developer: ${DIFFICULTY}`,
    pr2_difficulty: `How long the later fix would take a developer: ${DIFFICULTY}`,
    days_to_fix: "How many days the defect stayed in the code.",
    security: "Whether the fix closes an attack. It does not change the severity.",
    task_type: "What the first change set out to do.",
    found_by: "How the change that left the defect was traced.",
    defect: "A regression broke what had worked. An incomplete change left out a case that never had.",
    may_be_older: "Only blame ties the defect to this change, and its tests did not pass before it either.",
    labelled_by: "The model that judged impact, reach, failure mode and difficulty.",
    price: "What a freelancer was paid for the task, in dollars.",
  }),
);

export function labelMeaning(label: string): string {
  return LABELS.get(label) ?? "A label that came with the task.";
}

/** Whether the pages know this label, and so group and filter tasks by it. */
export function isKnownLabel(label: string): boolean {
  return LABELS.has(label);
}

import type { AgentRecipe } from "../../core/agent.ts";
import type { Reference } from "../../core/audit.ts";
import type { AuditName } from "../../core/audit-labels.ts";
import type { Folder } from "../../core/files.ts";
import type { ModelChoice, Price, ProviderSettings } from "../../core/model.ts";
import type { TrialRecord } from "../../core/records.ts";
import type { IdRule } from "../plan/id-rule.ts";
import type { PlannedTrial } from "../plan/plan.ts";

/** A worker takes only jobs of its own format. */
export const JOB_FORMAT = 3;

const ITEMS_PER_PAGE = 50;

export interface PackedRecipe extends Omit<AgentRecipe, "files" | "skills" | "instructions"> {
  files?: Folder;
  skills?: Folder;
  /** Their text. */
  instructions?: string[];
}

/** What a worker needs for all the trials of a job. It holds no key. */
export interface JobManifest {
  format: number;
  prices: Record<string, Price>;
  /** A worker's own settings come before these. */
  providers: Record<string, ProviderSettings>;
  gateway: { retries?: number; judge_timeout_sec: number };
  judges: ModelChoice[];
  budgetUsd?: number;
  /** The client's paths that no sandbox may see, in case a worker has them too. */
  hidden: string[];
  kept: [key: string, blob: string][];
}

/** A label that the judge is to give, with the texts of its step's folder that the judge may see. */
export interface AuditRequest {
  step: string;
  audit: AuditName;
  reference?: Reference;
  texts: Record<string, string | null>;
}

export interface AgentSpec {
  /** As `--agent` takes it. */
  spec: string;
  /** A digest of the agent's own, which may hold a command. */
  fingerprint: string;
  ids: IdRule["version"];
  recipes: PackedRecipe[];
  files?: Folder;
}

export interface TrialSpec
  extends Pick<PlannedTrial, "model" | "effort" | "resumeTrajectory" | "maxTurns" | "trialBudget"> {
  /** The digests under which the task and its `AgentSpec` are stored. */
  task: string;
  agent: string;
  /** The names of its sandbox and its variants. */
  sandbox: string;
  variant: string | null;
}

/** One trial of a job, as it stood when the job began. */
export interface WorkItem {
  record: TrialRecord;
  work?: TrialSpec;
  questions?: AuditRequest[];
}

export function pageOf(index: number): { page: number; place: number } {
  return { page: Math.floor(index / ITEMS_PER_PAGE), place: index % ITEMS_PER_PAGE };
}

/** A page has a line for each item, so that a worker decodes only the one that it needs. */
export function inPages(items: WorkItem[]): string[] {
  return Array.from({ length: Math.ceil(items.length / ITEMS_PER_PAGE) }, (_, page) =>
    items
      .slice(page * ITEMS_PER_PAGE, (page + 1) * ITEMS_PER_PAGE)
      .map(encode)
      .join("\n"),
  );
}

const MAP = "\0map";

/** JSON that keeps a record's maps. */
export function encode(value: unknown): string {
  return JSON.stringify(value, (_key, item) => (item instanceof Map ? { [MAP]: [...item] } : item));
}

export function decode<Value>(text: string): Value {
  return JSON.parse(text, (_key, item) => (item?.[MAP] ? new Map(item[MAP]) : item));
}

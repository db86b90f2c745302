import type { Env } from "../../core/task.ts";
import { isCredential, keysIn, withMasks } from "../../lib/secrets/rules.ts";
import { WHOLE_TEMPLATE } from "./variables.ts";

/** What trial ids and grading digests leave out of the user's values, so that a new token repeats no trial. */
export interface IdRule {
  version: 1 | 2;
  /** Whether all of this variable's value is left out. */
  omits(name: string, value: string): boolean;
  /** A command or another value, without the keys in it. */
  text(text: string): string;
}

/** A run folder keeps the rule that it began with, or its finished trials would be paid for again. */
export const ID_RULES: Record<IdRule["version"], IdRule> = {
  1: { version: 1, omits: (name) => /KEY|TOKEN|SECRET|PASSW|CREDENTIAL/i.test(name), text: (text) => text },
  2: {
    version: 2,
    omits: (name, value) => isCredential({ name, value }),
    text: (text) => withMasks(text, keysIn(text)),
  },
};

export function variableInIds(rule: IdRule, name: string, value: string): string {
  if (WHOLE_TEMPLATE.test(value)) return value;
  return rule.omits(name, value) ? `\${${name}}` : rule.text(value);
}

export function envInIds(rule: IdRule, env: Env = {}): Env {
  return Object.fromEntries(
    Object.entries(env).map(([name, value]) => [name, variableInIds(rule, name, value)]),
  );
}

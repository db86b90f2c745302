import type { TrialEvent } from "../../core/records.ts";
import type { Secrets } from "../../lib/secrets/secrets.ts";

/** The keys of an event under which Holdout itself names things. */
const NAMING_KEYS = new Set(["type", "step", "check", "status", "tag", "kind", "by", "model", "secret"]);

/** An event with its free texts masked. Masking must change no name or digest. */
export function maskEvent(event: TrialEvent, secrets: Secrets): TrialEvent {
  if (event.type === "kept") return event;
  const masked = secrets.maskIn(event, (key) => NAMING_KEYS.has(key));
  // A verifier chooses the keys of a detail.
  return JSON.parse(JSON.stringify(masked), (key, item) => (key === "detail" ? secrets.maskIn(item) : item));
}

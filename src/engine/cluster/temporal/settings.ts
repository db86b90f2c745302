import { type ClientConnectConfig, loadClientConnectConfig } from "@temporalio/envconfig";
import { InputError, messageOf } from "../../../core/errors.ts";

export const ANSWER_LIMIT_MS = 5000;

export interface TemporalSettings extends ClientConnectConfig {
  address: string;
  namespace: string;
}

/** From Temporal's usual variables, and the profile that its own command line keeps. */
export function temporalSettings(): TemporalSettings {
  try {
    const { connectionOptions, namespace = "default" } = loadClientConnectConfig();
    return { connectionOptions, namespace, address: connectionOptions.address ?? "localhost:7233" };
  } catch (error) {
    const file = process.env.TEMPORAL_CONFIG_FILE ?? "temporal.toml";
    throw new InputError(
      `Temporal's settings cannot be read (${messageOf(error)}). Fix the TEMPORAL_ variables or ${file}, which needs a [profile.NAME] if it exists.`,
    );
  }
}

export function unreachable({ address, namespace }: TemporalSettings, error: unknown): InputError {
  const [line = ""] = messageOf(error).split("\n");
  // The worker's SDK prints Rust's nested structures, with the words innermost.
  const cause = /message: "([^"]+)"/.exec(line)?.[1] ?? line;
  return new InputError(
    `Temporal at ${address}, namespace ${namespace}, cannot be used (${cause}). Set TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE, or start a server with "temporal server start-dev".`,
  );
}

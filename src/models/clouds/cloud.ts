import { InputError, messageOf } from "../../core/errors.ts";
import { assertPeers } from "../../lib/os/peers.ts";
import { isObject, parseJson } from "../../lib/parse/json.ts";
import type { Answer } from "../routes.ts";
import type { Outgoing, Send } from "../transport.ts";

/** Where a wire's calls go, and how they are let in. */
export interface Destination {
  url: string;
  credentials: Record<string, string>;
  /** Sends a request that must first be signed or reshaped. Its answer is in the wire's own form. */
  relay?(request: Outgoing, send: Send): Promise<Answer>;
}

export interface CloudSettings {
  /** The address and the key that the user gave, if any. */
  address?: string;
  key?: string;
  /** The variable that the key came from. */
  variable?: string;
  /** The first of these variables that is set. */
  read(...variables: string[]): string | undefined;
}

/** Returns where its calls go, or what the user must do first. */
export type Cloud = (settings: CloudSettings) => Destination | string;

/** How to install an optional package, if it is missing. */
export function missingPackage(name: string, feature: string): string | undefined {
  try {
    assertPeers(name, feature);
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
  return undefined;
}

/** A refusal that the provider would have given, had the request gone out. */
export function refusal(status: number, message: string): Answer {
  const body = Buffer.from(JSON.stringify({ type: "error", error: { message } }));
  return { status, headers: { "content-type": "application/json" }, body: [body] };
}

/** Sends a request with the headers that a sign-in gives. A sign-in that fails counts as a refused key. */
export async function sendSignedIn(
  request: Outgoing,
  send: Send,
  signIn: () => Promise<Record<string, string>>,
): Promise<Answer> {
  const [headers] = await Promise.allSettled([signIn()]);
  if (headers.status === "rejected") return refusal(401, messageOf(headers.reason));
  return send({ ...request, headers: { ...request.headers, ...headers.value } });
}

/** A request to Anthropic's Messages as a cloud takes it, with the API's version in its body. */
export function messagesRequest(
  { url, method, headers, body }: Outgoing,
  firstVersion: string,
): { isCount: boolean; fields: Record<string, unknown>; headers: Record<string, string> } | undefined {
  const fields = parseJson(body.toString());
  if (method !== "POST" || !isObject(fields)) return undefined;
  const { "anthropic-version": version = FIRST_VERSION, ...others } = headers;
  return {
    isCount: new URL(url).pathname.endsWith("/count_tokens"),
    fields: { ...fields, anthropic_version: version === FIRST_VERSION ? firstVersion : version },
    headers: others,
  };
}

/** Each cloud has its own name for this version. Later ones have one name everywhere. */
const FIRST_VERSION = "2023-06-01";

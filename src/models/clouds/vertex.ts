import { once as lazily } from "../../lib/memo.ts";
import type { Outgoing } from "../transport.ts";
import {
  type Cloud,
  type CloudSettings,
  type Destination,
  messagesRequest,
  missingPackage,
  refusal,
  sendSignedIn,
} from "./cloud.ts";

const SCOPE = "https://www.googleapis.com/auth/cloud-platform";

/** Gemini, whose requests differ from those of Google's own API only in their path. */
export const vertexGemini: Cloud = (settings) =>
  vertex(settings, ["GOOGLE_CLOUD_PROJECT"], ["GOOGLE_CLOUD_LOCATION"], (request, root, place) => {
    const call = /\/models\/[^/]+:[^/]+$/.exec(request.url)?.[0];
    return call ? { ...request, url: `${root}/v1beta1/${place}/publishers/google${call}` } : undefined;
  });

/** Claude, whose model is named in the path and not in the body. */
export const vertexClaude: Cloud = (settings) =>
  vertex(
    settings,
    ["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"],
    ["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"],
    (request, root, place) => {
      const message = messagesRequest(request, "vertex-2023-10-16");
      if (!message) return undefined;
      const { model, ...fields } = message.fields;
      const name = encodeURIComponent(String(model)).replace("%40", "@");
      const call = message.isCount
        ? "count-tokens:rawPredict"
        : `${name}:${fields.stream ? "streamRawPredict" : "rawPredict"}`;
      return {
        ...request,
        url: `${root}/v1/${place}/publishers/anthropic/models/${call}`,
        headers: message.headers,
        body: Buffer.from(JSON.stringify(message.isCount ? message.fields : fields)),
      };
    },
  );

function vertex(
  { address, key, read }: CloudSettings,
  projectVariables: string[],
  regionVariables: string[],
  reshape: (request: Outgoing, root: string, place: string) => Outgoing | undefined,
): Destination | string {
  const project = read(...projectVariables);
  if (!project) return `${projectVariables[0]} is not set. Export the id of your Google Cloud project.`;
  const region = read(...regionVariables) ?? "global";
  if (!/^[a-z0-9-]+$/.test(region))
    return `${regionVariables[0]} must be a region, such as us-east5 or global.`;
  const missing = key ? undefined : missingPackage("google-auth-library", "Signing in to Google Cloud");
  if (missing) return missing;

  const url = address?.replace(/\/v1(beta1)?$/, "") ?? `https://${hostOf(region)}`;
  const place = `projects/${encodeURIComponent(project)}/locations/${region}`;
  const auth = lazily(
    async () => new (await import("google-auth-library")).GoogleAuth({ scopes: SCOPE, projectId: project }),
  );
  const signIn = async (): Promise<Record<string, string>> =>
    key ? { authorization: `Bearer ${key}` } : Object.fromEntries(await (await auth()).getRequestHeaders());
  return {
    url,
    credentials: {},
    async relay(request, send) {
      const reshaped = reshape(request, url, place);
      return reshaped ? sendSignedIn(reshaped, send, signIn) : refusal(404, "Vertex AI has no such call.");
    },
  };
}

function hostOf(region: string): string {
  if (region === "global") return "aiplatform.googleapis.com";
  return ["us", "eu"].includes(region)
    ? `aiplatform.${region}.rep.googleapis.com`
    : `${region}-aiplatform.googleapis.com`;
}

import { once as lazily } from "../../lib/memo.ts";
import { type Cloud, missingPackage, sendSignedIn } from "./cloud.ts";

const SCOPE = "https://cognitiveservices.azure.com/.default";

/** Azure OpenAI's v1 API, where a model's name is its deployment's. */
export const azure: Cloud = ({ address, key, variable }) => {
  if (!address) return "AZURE_OPENAI_ENDPOINT is not set. Export it, as in https://NAME.openai.azure.com.";
  const url = `${address.replace(/\/openai(\/.*)?$/, "")}/openai/v1`;
  if (key) {
    const isToken = variable?.endsWith("_TOKEN");
    const credentials: Record<string, string> = isToken
      ? { authorization: `Bearer ${key}` }
      : { "api-key": key };
    return { url, credentials };
  }
  const missing = missingPackage("@azure/identity", "Signing in with Microsoft Entra ID");
  if (missing) return `AZURE_OPENAI_API_KEY is not set. ${missing}`;
  const tokens = lazily(async () => {
    const { DefaultAzureCredential, getBearerTokenProvider } = await import("@azure/identity");
    return getBearerTokenProvider(new DefaultAzureCredential(), SCOPE);
  });
  const signIn = async (): Promise<Record<string, string>> => ({
    authorization: `Bearer ${await (await tokens())()}`,
  });
  return { url, credentials: {}, relay: (request, send) => sendSignedIn(request, send, signIn) };
};

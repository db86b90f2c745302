import { readFileSync } from "node:fs";
import { parseJson } from "../../lib/parse/json.ts";
import { quietly } from "../../lib/quietly.ts";
import type { Secret } from "../../lib/secrets/rules.ts";
import type { Destination } from "./cloud.ts";

/** The path of the file that `codex login` writes. */
export const CHATGPT_SIGN_IN = "CODEX_AUTH_JSON_PATH";

const BACKEND = "https://chatgpt.com/backend-api/codex";

type Tokens = Partial<Record<"access_token" | "refresh_token" | "id_token" | "account_id", string>>;

/**
 * Codex's calls on a ChatGPT plan. The file is read for each call and never renewed: a refresh token works once, so
 * using it here would sign the user's own Codex out.
 */
export function chatGpt(path: string, url: string = BACKEND): Destination | string {
  const { access_token, account_id } = tokensIn(path);
  if (!access_token)
    return `${CHATGPT_SIGN_IN}: ${path} holds no ChatGPT sign-in. Run "codex login", and name the auth.json that it writes.`;
  return {
    url,
    credentials: {
      authorization: `Bearer ${access_token}`,
      ...(account_id && { "chatgpt-account-id": account_id }),
    },
  };
}

export function chatGptSecrets(path: string): Secret[] {
  const { access_token, refresh_token, id_token } = tokensIn(path);
  return [access_token, refresh_token, id_token].flatMap((value) =>
    value ? { name: CHATGPT_SIGN_IN, value } : [],
  );
}

function tokensIn(path: string): Tokens {
  const file = parseJson(quietly(() => readFileSync(path, "utf8")) ?? "") as { tokens?: Tokens } | undefined;
  return file?.tokens ?? {};
}

import { setTimeout as sleep } from "node:timers/promises";
import type { Search } from "../core/search.ts";
import { proxiedFetch } from "../lib/os/network.ts";
import { Secrets } from "../lib/secrets/secrets.ts";

export const SEARCH_KEY = "SERPER_API_KEY";
const DEFAULT_URL = "https://google.serper.dev";
const PAUSES_MS = [500, 2000];

/** Serper, or a host that speaks as it does. */
export function serper(env: NodeJS.ProcessEnv): Search {
  const key = env[SEARCH_KEY] ?? "";
  const base = (env.SERPER_BASE_URL || DEFAULT_URL).replace(/\/+$/, "");
  const secrets = new Secrets([{ name: SEARCH_KEY, value: key }]);
  return async ({ kind, query, page }, signal) => {
    if (!key) throw new Error(`${SEARCH_KEY} is not set.`);
    for (let tries = 0; ; tries++) {
      const response = await proxiedFetch(`${base}/${kind}`, {
        method: "POST",
        headers: { "x-api-key": key, "content-type": "application/json" },
        body: JSON.stringify({ q: query, page }),
        // A redirect would carry the key to another host.
        redirect: "error",
        signal,
      });
      const text = secrets.maskText(await response.text());
      // A query that is refused as malformed is the asker's doing, and it is told so.
      if (response.ok || response.status === 400) return text;
      const pause = response.status === 429 || response.status >= 500 ? PAUSES_MS[tries] : undefined;
      if (pause === undefined) throw new Error(`HTTP ${response.status}: ${text.slice(0, 200)}`);
      await sleep(pause, undefined, { signal });
    }
  };
}

import { gzipSync } from "node:zlib";
import { onTestFinished } from "vitest";
import { SILENT } from "../../src/core/logger.ts";
import { connect } from "../../src/results/leaderboard/push.ts";
import { serve } from "../../src/results/leaderboard/serve.ts";
import { listen } from "../../src/results/viewer/listen.ts";
import { bundleOf } from "./commands.ts";
import { folder } from "./files.ts";

export const TOKEN = "writes-0123456789abcdef";
export const READ_TOKEN = "reads-0123456789abcdef";

/** A leaderboard in this process. Whatever `host` it is told and decides by, its socket is on loopback. */
export async function board(options = {}, env = { HOLDOUT_TOKEN: TOKEN, HOLDOUT_READ_TOKEN: READ_TOKEN }) {
  const log = [];
  const onLoopback = (app) => listen(app, { host: "127.0.0.1", port: 0 });
  const served = await serve({ data: folder(), ...options }, env, (line) => log.push(line), onLoopback);
  onTestFinished(() => served.close());
  return { ...served, ...asking(served.url), log };
}

export function asking(url) {
  const ask = (path, { token = TOKEN, headers, ...init } = {}) =>
    fetch(new URL(path, url), {
      redirect: "manual",
      ...init,
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
    });
  const get = async (path) => (await ask(path)).json();
  const put = (id, bundle, init) =>
    ask(`api/runs/${id}`, {
      method: "PUT",
      body: gzipSync(JSON.stringify(bundle)),
      headers: { "content-encoding": "gzip" },
      ...init,
    });
  return {
    ask,
    get,
    put,
    runs: async () => (await get("api/runs")).runs,
    leagues: async () => (await get("api/leagues")).leagues,
    async push(source, { force, ...options } = {}) {
      const { id, bundle } = await bundleOf(source, options);
      return (await connect(url, SILENT, { HOLDOUT_TOKEN: TOKEN })).put(id, bundle, force);
    },
  };
}

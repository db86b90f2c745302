import { onTestFinished, vi } from "vitest";
import { defineBenchmark, run } from "../../src/index.ts";
import { createGateway } from "../../src/models/gateway.ts";
import { Providers } from "../../src/models/providers.ts";
import { folder } from "./files.ts";

export const GPT = { provider: "openai", name: "gpt-5.5" };

/** A session of a gateway in this process, whose providers are all `upstream`. It does not retry unless told to. */
export async function gatewayTo(
  upstream,
  { env, settings, model = GPT, caps, fixed, scored, offline, subscription, ...options } = {},
) {
  const calls = [];
  const gateway = createGateway(new Providers(env ?? upstream.env, settings), { retries: 0, ...options });
  const session = gateway.open({
    model,
    caps,
    fixed,
    scored,
    offline,
    subscription,
    onCall: (call) => calls.push(call),
  });
  onTestFinished(() => session.close().finally(upstream.close));
  const urls = await session.hostUrls();
  const baseOf = (path) =>
    path.startsWith("/v1beta") ? urls.google : path.startsWith("/v1") ? urls.anthropic : urls.openai;
  const post = (path, body = {}, init = {}) =>
    fetch(baseOf(path) + path, {
      method: "POST",
      body: JSON.stringify({ model: model?.name, ...body }),
      ...init,
    });
  return {
    gateway,
    session,
    calls,
    urls,
    post,
    ask: (...args) => post(...args).then((reply) => reply.text()),
  };
}

/** Makes this server the only model that a run in this process can reach. */
export function useServer(server) {
  for (const name of Object.keys(process.env))
    if (/_(API_KEY|AUTH_TOKEN|OAUTH_TOKEN|BASE_URL)$/.test(name)) vi.stubEnv(name, "");
  for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close();
  });
  return server;
}

/** `count` questions in text, to which any reply with "done" in it is right. */
export function quiz(count) {
  const network = { mode: "no-network" };
  const environment = {
    os: "linux",
    system: { kind: "machine" },
    users: [],
    env: {},
    network,
    resources: {},
    buildTimeoutSec: 60,
  };
  const check = { id: "reply", visibility: "held-out", probe: null, scorer: "reply" };
  const step = {
    id: "main",
    agent: { timeoutSec: 60, network, env: {} },
    collect: [],
    artifacts: [],
    checks: [check],
  };
  return defineBenchmark({
    name: "quiz",
    summary: "Questions",
    recognises: async () => true,
    load: async (source) =>
      Array.from({ length: count }, (_, index) => ({
        name: `q${index}`,
        benchmark: "quiz",
        source,
        labels: {},
        environment,
        textOnly: true,
        mcpServers: [],
        scoring: "mean",
        variablePlaces: {},
        steps: [{ ...step, instruction: `Question ${index}` }],
      })),
    scorers: {
      reply: async (evidence) =>
        (await evidence.message()).includes("done")
          ? { status: "passed", score: 1, detail: {} }
          : { status: "failed", score: 0, tag: "NO_ANSWER", detail: {} },
    },
  });
}

/** `run` in this process, on the host, with `toml` as its settings and its warnings kept. */
export async function runHere({ toml = "", files, ...options }) {
  const warnings = [];
  const config = `${folder({ "holdout.toml": toml, ...files })}/holdout.toml`;
  const given = { sources: [folder()], sandbox: "host", out: `${folder()}/run`, config, ...options };
  const report = await run({ ...given, onWarning: (message) => warnings.push(message) });
  return { ...report, report, trial: report.trials[0], entry: report.entries[0], warnings, given };
}

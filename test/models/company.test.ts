import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { describe, expect, it, onTestFinished } from "vitest";
import { checkKeys } from "../../src/cli/doctor/keys.ts";
import { checkModel, modelsToCall } from "../../src/cli/doctor/models.ts";
import { SILENT } from "../../src/core/logger.ts";
import { readConfig } from "../../src/engine/config/config.ts";
import { Models } from "../../src/engine/config/run-models.ts";
import { Providers } from "../../src/models/providers.ts";
import { folder } from "../support/files.ts";
import { gatewayTo } from "../support/gateway.ts";
import { REAL_KEY, scriptedModel, serve } from "../support/scripted-model.ts";

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return server.address().port;
}

const configOf = (toml) => readConfig(`${folder({ "holdout.toml": toml })}/holdout.toml`, SILENT);

describe("a proxy", () => {
  it("carries calls to a host whose certificate a private authority signed", async () => {
    const cwd = folder();
    const flags = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -days 1";
    const names = "-subj /CN=models.invalid -addext subjectAltName=DNS:models.invalid";
    execFileSync("openssl", `req -x509 ${flags} ${names}`.split(" "), { cwd, stdio: "ignore" });
    const tls = { key: readFileSync(`${cwd}/key`), cert: readFileSync(`${cwd}/cert`) };
    const port = await listening(
      createTlsServer(tls, (_request, response) => response.end('{"id": "private"}')),
    );
    const tunnels = [];
    const proxy = createServer().on("connect", ({ url, headers }, client) => {
      tunnels.push([url, headers["proxy-authorization"]]);
      client.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(connect(port, "127.0.0.1").on("error", () => {})).pipe(client);
    });
    const env = {
      OPENAI_BASE_URL: "https://models.invalid/v1",
      HTTPS_PROXY: `http://me:pw@127.0.0.1:${await listening(proxy)}`,
    };
    const trusting = await gatewayTo({}, { env: { ...env, SSL_CERT_FILE: `${cwd}/cert` } });
    expect(await trusting.ask("/responses")).toContain("private");
    expect(tunnels).toEqual([["models.invalid:443", `Basic ${btoa("me:pw")}`]]);

    const { ask, gateway } = await gatewayTo({}, { env });
    await ask("/responses");
    expect(gateway.stopReason()).toContain("NODE_EXTRA_CA_CERTS");
  });

  it("gets plain HTTP without a tunnel, and no call to this machine", async () => {
    const [proxy, local] = [await serve((_request, response) => response.end("{}")), await scriptedModel()];
    const env = { HTTP_PROXY: `127.0.0.1:${proxy.port}` };
    await (await gatewayTo(proxy, { env: { ...env, OPENAI_BASE_URL: "http://models.invalid/v1" } })).ask(
      "/responses",
    );
    await (await gatewayTo(local, { env: { ...env, ...local.env } })).ask("/responses");
    expect([proxy.requests.map(({ url }) => url), local.requests.length]).toEqual([
      ["http://models.invalid/v1/responses"],
      1,
    ]);
  });
});

describe("headers", () => {
  it("come from the variables and the settings, and an agent cannot change them", async () => {
    const server = await serve(({ headers }, response) => response.end(JSON.stringify(headers)));
    const { providers: settings } = configOf(
      '[providers.anthropic]\nheaders = { X-Auth = "Bearer ${TOKEN}" }',
    );
    const custom = "Anthropic-Workspace-Id: w1\nanthropic-beta: mine";
    const env = { ...server.env, TOKEN: "gate-0123456789", ANTHROPIC_CUSTOM_HEADERS: custom };
    const { ask } = await gatewayTo(server, { env, settings });
    const headers = { "anthropic-workspace-id": "w2", "x-auth": "none", "anthropic-beta": "its" };
    expect(await ask("/v1/messages", {}, { headers })).toContain('"x-auth":"Bearer [masked]"');
    expect(server.requests[0].headers).toMatchObject({
      "anthropic-workspace-id": "w1",
      "x-auth": "Bearer gate-0123456789",
      "anthropic-beta": "its,mine",
    });
  });

  it("are refused by name where they are wrong", () => {
    const upstream = (env, settings) => new Providers(env, settings).upstream("anthropic", "anthropic");
    expect(upstream({ ANTHROPIC_CUSTOM_HEADERS: "no colon" })).toMatch(/^ANTHROPIC_CUSTOM_HEADERS must/);
    expect(upstream({}, { anthropic: { headers: { a: "${UNSET}" } } })).toMatch(/^UNSET is not set/);
    expect(() => configOf('[providers.openai]\nheaders = { "a b" = "c" }')).toThrow(
      /holdout.toml:2: .*named as/,
    );
  });
});

it.each([
  ["https://api.openai.com/v1", "responses"],
  ["https://eu.api.openai.com/v1", "responses"],
  ["https://firm.openai.azure.com/openai/v1", "responses"],
  ["https://api.openai.com.example/v1", "openai"],
])("prefers at %s the %s wire", (url, wire) => {
  expect(new Providers({ OPENAI_BASE_URL: url }).wiresOf("openai")[0]).toBe(wire);
});

it("lends a ChatGPT sign-in to Codex alone, and keeps its tokens secret", async () => {
  const tokens = { access_token: REAL_KEY, refresh_token: "refresh-0123456789", account_id: "a1" };
  const env = { CODEX_AUTH_JSON_PATH: `${folder({ "auth.json": JSON.stringify({ tokens }) })}/auth.json` };
  const providers = new Providers(env);
  expect(providers.upstream("openai", "responses", "CODEX_AUTH_JSON_PATH")).toMatchObject({
    url: "https://chatgpt.com/backend-api/codex",
    credentials: { authorization: `Bearer ${REAL_KEY}`, "chatgpt-account-id": "a1" },
  });
  expect(providers.upstream("openai", "responses")).toContain("own agent alone");
  expect(providers.realKeys().map(({ value }) => value)).toEqual([REAL_KEY, tokens.refresh_token]);
});

describe("doctor", () => {
  it("tests an OpenRouter key where a wrong one is refused", async () => {
    const server = await serve(({ url }, response) =>
      response.writeHead(url.endsWith("/key") ? 401 : 200).end("{}"),
    );
    onTestFinished(server.close);
    const providers = new Providers({ OPENROUTER_BASE_URL: server.url, OPENROUTER_API_KEY: REAL_KEY });
    expect(await checkKeys(providers)).toMatchObject([
      { status: "fault", fix: "export OPENROUTER_API_KEY=..." },
    ]);
  });

  it("names the settings to check when a provider that has no key refuses", async () => {
    const server = await serve((_request, response) => response.writeHead(403).end("{}"));
    onTestFinished(server.close);
    const [finding] = await checkKeys(new Providers({}, { house: { openai: server.url } }));
    expect(finding.status).toBe("fault");
    expect(finding.message).toContain("Check key_env and headers under [providers.house]");
    expect(JSON.stringify(finding)).not.toContain("undefined");
  });

  it("calls each configured model once, on request, with its effort", async () => {
    const error = { message: "This model does not support the effort parameter." };
    const server = await scriptedModel(
      ({ body }, response) => body.output_config && response.writeHead(400).end(JSON.stringify({ error })),
    );
    onTestFinished(server.close);
    const config = configOf(
      '[agents.own]\nextends = "builtin"\nmodel = "anthropic:claude-haiku-4-5"\neffort = "max"',
    );
    const models = new Models(config, SILENT, server.env);
    expect(await modelsToCall(models, config, { named: [] })).toEqual([]);
    const wanted = await modelsToCall(models, config, { named: ["openai:gpt-5.5"], call: true });
    expect(await Promise.all(wanted.map((each) => checkModel(models, each)))).toMatchObject([
      { name: "openai:gpt-5.5", status: "ok" },
      { status: "fault", message: expect.stringContaining(error.message) },
    ]);
    expect(server.requests).toHaveLength(2);
  });
});

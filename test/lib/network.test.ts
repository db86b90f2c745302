import { execSync } from "node:child_process";
import dns from "node:dns";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { afterEach, expect, it, onTestFinished, vi } from "vitest";
import { cacheRoot } from "../../src/lib/os/cache.ts";
import { authorityBundle, proxiedFetch } from "../../src/lib/os/network.ts";
import { transfer } from "../../src/lib/os/transfer.ts";
import { proxyVariablesForBuild } from "../../src/sandboxes/setup/credentials.ts";
import { board, TOKEN } from "../support/board.ts";
import { folder, task } from "../support/files.ts";
import { holdout, run } from "../support/holdout.ts";
import { serve } from "../support/scripted-model.ts";

afterEach(() => vi.unstubAllEnvs());

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

function relayTo(port) {
  return (incoming, response) => {
    const { method, headers, url } = incoming;
    const path = url.replace(/^http:\/\/[^/]+/, "");
    incoming.pipe(
      request({ host: "127.0.0.1", port, path, method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      ),
    );
  };
}

/** A proxy with a password, behind which every name is this port. */
async function proxyTo(port) {
  const asked = [];
  const admits = ({ method, url, headers }) => {
    asked.push(`${method} ${url}`);
    return headers["proxy-authorization"] === `Basic ${btoa("me:p@ss")}`;
  };
  const server = createServer((incoming, response) =>
    admits(incoming) ? relayTo(port)(incoming, response) : response.writeHead(407).end(),
  ).on("connect", (incoming, client) => {
    client.on("error", () => {});
    if (!admits(incoming)) return client.end("HTTP/1.1 407 No\r\n\r\n");
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(connect(port, "127.0.0.1").on("error", () => {})).pipe(client);
  });
  return { asked, url: `http://me:p%40ss@127.0.0.1:${await listening(server)}` };
}

it("downloads through the proxy, with no tunnel for plain HTTP, and leaves out loopback and NO_PROXY", async () => {
  const server = await serve((_, response) => response.end("the data"));
  onTestFinished(server.close);
  const proxy = await proxyTo(server.port);
  vi.stubEnv("http_proxy", proxy.url.replace("http://", ""));
  const file = join(folder(), "data");
  await transfer({ url: "http://data.invalid/set", file, isImmutable: true });
  expect(readFileSync(file, "utf8")).toBe("the data");
  expect(await (await proxiedFetch(server.url)).text()).toBe("the data");
  vi.stubEnv("no_proxy", "*.other.invalid, inside.invalid");
  const lookup = vi.spyOn(dns, "lookup");
  lookup.mockImplementation((_name, _options, found) => found(null, [{ address: "127.0.0.1", family: 4 }]));
  onTestFinished(() => lookup.mockRestore());
  expect(await (await proxiedFetch(`http://data.inside.invalid:${server.port}`)).text()).toBe("the data");
  expect(proxy.asked).toEqual(["GET http://data.invalid/set"]);

  vi.stubEnv("http_proxy", "socks5://me:hidden@127.0.0.1:1");
  await expect(proxiedFetch("http://data.invalid")).rejects.toThrow(/^HTTP_PROXY is not(?!.*hidden)/);
});

it("pushes through the proxy to a server with a private authority, and says how to trust that", async () => {
  const keys = folder();
  const subject = "-subj /CN=board.invalid -addext subjectAltName=DNS:board.invalid";
  execSync(`openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert ${subject}`, {
    cwd: keys,
    stdio: "pipe",
  });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(keys, name), "utf8"));
  const [{ url, runs }, { out }] = await Promise.all([board(), run([task(), "-a", "cmd:touch done"])]);
  const proxy = await proxyTo(await listening(createTlsServer({ key, cert }, relayTo(new URL(url).port))));
  const push = (env) =>
    holdout(["push", out, "--to", "https://board.invalid"], {
      env: { HOLDOUT_TOKEN: TOKEN, HTTPS_PROXY: proxy.url, NO_PROXY: "other.invalid", ...env },
    });
  const trust = { NODE_EXTRA_CA_CERTS: join(keys, "cert") };
  const [untrusted, trusted] = await Promise.all([
    push({}),
    push({ SSL_CERT_FILE: trust.NODE_EXTRA_CA_CERTS }),
  ]);
  expect(untrusted.stderr).toContain("name its PEM file in NODE_EXTRA_CA_CERTS");
  expect([trusted.status, (await runs()).length, (await push(trust)).status]).toEqual([0, 1, 0]);
  expect(trusted.stderr).not.toContain("experimental");
  expect(new Set(proxy.asked)).toEqual(new Set(["CONNECT board.invalid:443"]));

  const bundle = authorityBundle(trust);
  expect(bundle).toContain(cert.trim());
  expect(bundle.split("BEGIN CERTIFICATE").length).toBeGreaterThan(50);
});

it("gives a build the proxy, unless it holds a password or is out of the build's reach", () => {
  const env = { HTTPS_PROXY: "http://proxy:3128", http_proxy: "http://me:pass@proxy", NO_PROXY: ".corp" };
  expect(proxyVariablesForBuild(env, false)).toEqual(["HTTPS_PROXY", "NO_PROXY"]);
  expect(proxyVariablesForBuild({ ...env, HOLDOUT_LEND_CREDENTIALS: "1" }, false)).toContain("http_proxy");
  expect(proxyVariablesForBuild({ HTTPS_PROXY: "http://127.0.0.1:3128" }, false)).toEqual([]);
});

it("keeps the cache where Docker from a snap can read it", () => {
  const home = folder({ "snap/bin/docker": "" });
  chmodSync(join(home, "snap/bin/docker"), 0o755);
  for (const [name, value] of Object.entries({ HOME: home, PATH: join(home, "snap/bin"), HOLDOUT_CACHE: "" }))
    vi.stubEnv(name, value);
  expect(cacheRoot()).toBe(join(home, "snap/docker/common/holdout"));
});

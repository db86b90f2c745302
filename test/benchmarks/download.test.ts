import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { appendFileSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { download } from "../../src/benchmarks/download.ts";
import { datasetsOf } from "../../src/benchmarks/names.ts";
import { BENCHMARKS } from "../../src/benchmarks/registry.ts";
import { sweLancer } from "../../src/benchmarks/swe-lancer/index.ts";
import { loadTasks, report, run } from "../../src/index.ts";
import { resume } from "../support/commands.ts";
import { CHECKOUT, folder, steps, task } from "../support/files.ts";
import { holdout, until } from "../support/holdout.ts";
import { foresightRow, repository } from "../support/patch-datasets.ts";
import { serve } from "../support/scripted-model.ts";

const SAMPLE = join(CHECKOUT, "examples/swe-lancer/sample.json");
const BODY = Buffer.from(readFileSync(SAMPLE, "utf8").replaceAll('"sample-', '"real-'));
const HALF = BODY.length >> 1;
const COMMIT = "c".repeat(40);
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** SWE-Lancer, as if its publisher had released BODY. */
function publishing(changes = {}) {
  const dataset = {
    ...sweLancer.datasets[0],
    name: "ours",
    repository: "us/data",
    revision: COMMIT,
    path: "data/tasks.json",
    sha256: sha256(BODY),
  };
  return { benchmarks: [{ ...sweLancer, datasets: [{ ...dataset, ...changes }] }] };
}

/** Answers as a static host does, with ranges. `cutAt` sends the bytes before it, and then calls `onCut`. */
function sendFile(
  { headers },
  response,
  { body = BODY, etag = '"v1"', cutAt, onCut = () => response.destroy() } = {},
) {
  const isFresh = [undefined, etag].includes(headers["if-range"]);
  const from = isFresh ? Number(/\d+/.exec(headers.range ?? "") ?? 0) : 0;
  const range = from > 0 && { "content-range": `bytes ${from}-${body.length - 1}/${body.length}` };
  response.writeHead(range ? 206 : 200, { etag, "content-length": body.length - from, ...range });
  if (cutAt === undefined) response.end(body.subarray(from));
  else response.write(body.subarray(from, cutAt), () => until(() => heldBytes() >= cutAt).then(onCut));
}

const area = () => join(process.env.HOLDOUT_CACHE, "datasets");
const heldBytes = () =>
  Math.max(
    0,
    ...readdirSync(area()).map(
      (name) => statSync(join(area(), name, "data"), { throwIfNoEntry: false })?.size ?? 0,
    ),
  );

const servers = [];
async function host(handle) {
  let count = 0;
  const server = await serve((request, response) => handle(request, response, ++count));
  servers.push(server);
  vi.stubEnv("HOLDOUT_MIRROR", server.url);
  return server;
}

beforeEach(async () => {
  vi.stubEnv("HOLDOUT_CACHE", folder());
  // So that no test can reach a publisher.
  await host((_request, response) => response.writeHead(404).end());
});

afterEach(async () => {
  await Promise.all(servers.splice(0).map((server) => server.close()));
  vi.unstubAllEnvs();
});

function archiveOf(root, ...flags) {
  return gzipSync(execFileSync("tar", ["-C", join(root, ".."), ...flags, "-c", "task"]));
}

describe("download", () => {
  it("fetches the pinned file once, and a run by its name records the revision and hash", async () => {
    const { requests } = await host((request, response) => sendFile(request, response));
    const options = publishing();
    expect((await download(["ours"], options)).datasets).toMatchObject([
      { fetched: true, verified: true, bytes: BODY.length },
    ]);
    expect((await download(["ours"], options)).datasets).toMatchObject([{ fetched: false }]);
    expect(requests.map(({ url }) => url)).toEqual([`/us/data/${COMMIT}/data/tasks.json`]);

    const out = join(folder(), "run");
    await run({ ...options, sources: ["ours"], agents: ["nop"], sandbox: "host", limit: 1, out });
    expect(await report([out])).toMatchObject({
      entries: [{ datasets: [{ name: "ours", revision: COMMIT, sha256: sha256(BODY) }] }],
      trials: [{ task: "real-search-order" }],
    });
  });

  it("goes on from where a connection dropped, and waits out a busy server", async () => {
    const { requests } = await host((request, response, count) =>
      count === 2
        ? response.writeHead(503).end()
        : sendFile(request, response, { cutAt: count === 1 ? HALF : undefined }),
    );
    expect((await download(["ours"], publishing())).datasets).toMatchObject([{ verified: true }]);
    expect(requests.map(({ headers }) => headers.range)).toEqual([
      undefined,
      `bytes=${HALF}-`,
      `bytes=${HALF}-`,
    ]);
  });

  it.each([
    ["has changed", (request, response) => sendFile(request, response, { etag: '"v2"' })],
    ["is served without ranges", (_request, response) => response.end(BODY)],
  ])("starts again where the file %s", async (_name, answer) => {
    const old = Buffer.alloc(BODY.length, "x");
    await host((request, response, count) =>
      count === 1 ? sendFile(request, response, { body: old, cutAt: HALF }) : answer(request, response),
    );
    expect((await download(["ours"], publishing())).datasets).toMatchObject([{ sha256: sha256(BODY) }]);
  });

  it("goes on from what a killed command left, with progress on standard error", async () => {
    const name = `swe-lancer@${COMMIT}`;
    const { url, requests } = await host((request, response, count) =>
      sendFile(
        request,
        response,
        count === 1 ? { cutAt: HALF, onCut: () => first.child.kill("SIGKILL") } : {},
      ),
    );
    const first = holdout(["download", name, "--mirror", url]);
    await first;
    await expect(loadTasks([name])).rejects.toThrow(`Run "holdout download ${name}"`);

    const { status, stdout, stderr } = await holdout(["download", name, "--mirror", url, "--json"]);
    expect([status, requests[1].headers.range]).toEqual([0, `bytes=${HALF}-`]);
    expect(JSON.parse(stdout).datasets).toMatchObject([{ sha256: sha256(BODY), verified: false }]);
    expect(stderr).toContain("(100%)");
    expect(readdirSync(area())).toHaveLength(1);
  });

  it.each([
    ["a file with another checksum", {}, `should be ${sha256(BODY)}`],
    ["a login page, where no checksum is known", { sha256: undefined }, "not in the format of swe-lancer"],
    ["an archive that is none", { sha256: undefined, fetches: "repository" }, "cannot be unpacked"],
  ])("keeps nothing of %s", async (_name, changes, cause) => {
    await host((_request, response) => response.end("<html>Sign in</html>"));
    expect((await download(["ours"], publishing(changes))).errors).toEqual([expect.stringContaining(cause)]);
    expect(readdirSync(area())).toEqual([]);
  });

  it("keeps a good download when fetching it again fails, and mends an edited one", async () => {
    await host((request, response, count) =>
      count === 2 ? response.writeHead(404).end() : sendFile(request, response),
    );
    const options = publishing();
    const [{ path }] = (await download(["ours"], options)).datasets;
    expect((await download(["ours"], { ...options, force: true })).errors).toEqual([
      expect.stringContaining("answered 404"),
    ]);
    expect((await loadTasks(["ours"], options))[0].dataset.revision).toBe(COMMIT);

    appendFileSync(path, "\n");
    expect((await loadTasks(["ours"], options))[0].dataset).toEqual({
      name: "ours",
      revision: null,
      sha256: sha256(readFileSync(path)),
    });
    expect((await download(["ours"], options)).datasets).toMatchObject([{ fetched: true, verified: true }]);
  });

  it("takes the commit and checksum that Hugging Face names for a branch", async () => {
    const { requests } = await host((request, response) => {
      if (request.url === "/blob") return sendFile(request, response);
      response
        .writeHead(302, { location: "/blob", "x-repo-commit": COMMIT, "x-linked-etag": `"${sha256(BODY)}"` })
        .end();
    });
    const options = publishing({ host: "huggingface", revision: "main", sha256: undefined });
    expect((await download(["ours"], options)).datasets).toMatchObject([
      { revision: COMMIT, verified: true },
    ]);
    expect(requests[0].url).toBe("/datasets/us/data/resolve/main/data/tasks.json");
  });

  it("unpacks a repository of tasks, with its links and executable files", async () => {
    const root = steps([{}], '[task]\nname = "org/one"');
    execFileSync("chmod", ["+x", join(root, "steps/s1/tests/test.sh")]);
    symlinkSync("test.sh", join(root, "steps/s1/tests/link"));
    const archive = archiveOf(root, "--transform=s|^task|repo-abc/tasks/one|S");
    const { requests } = await host((_request, response) => response.end(archive));
    const [{ path, revision }] = (await download(["multi-step"])).datasets;
    expect(requests[0].url).toBe(`/Klavis-AI/Multi-step-SWE/tar.gz/${revision}`);
    expect(statSync(join(path, "one/steps/s1/tests/link")).mode & 0o111).toBe(0o111);
    expect(await loadTasks(["multi-step"])).toMatchObject([
      { name: "org/one", dataset: { revision, sha256: sha256(archive) } },
    ]);
  });

  it("writes nothing outside its folder for an archive", async () => {
    const archive = archiveOf(
      steps([{}]),
      "--absolute-names",
      "--transform=s|^task|repo/../../../../escaped|",
    );
    await host((_request, response) => response.end(archive));
    expect((await download(["multi-step"])).errors).toEqual([expect.stringContaining("leads outside")]);
    expect(existsSync(join(process.env.HOLDOUT_CACHE, "escaped"))).toBe(false);
  });

  it("asks each publisher for its declared revision, and exits with 1 where one fails", async () => {
    const datasets = datasetsOf(BENCHMARKS).map(({ dataset }) => dataset);
    const [{ url, requests }] = servers;
    const { status, stdout } = await holdout([
      "download",
      ...datasets.map(({ name }) => name),
      "--mirror",
      url,
      "--json",
    ]);
    expect([status, JSON.parse(stdout).errors.length]).toEqual([1, datasets.length]);
    expect(requests.map((request) => request.url)).toEqual(
      datasets.map(({ repository, revision }) => expect.stringMatching(`/${repository}/.*${revision}`)),
    );
  });

  it("refuses an unknown name before it fetches any", async () => {
    await expect(download(["multi-step", "swe-lancr"])).rejects.toThrow('Did you mean "swe-lancer"?');
    expect(servers[0].requests).toEqual([]);
  });
});

describe("a dataset's name", () => {
  it("stays the sample in a run that began before the download", async () => {
    await host((request, response) => sendFile(request, response));
    const options = publishing();
    const out = join(folder(), "run");
    await run({
      ...options,
      sources: ["ours"],
      agents: ["nop"],
      sandbox: "host",
      limit: 1,
      out,
      signal: AbortSignal.abort(),
    });
    await download(["ours"], options);
    expect(await resume(out, options, {})).toMatchObject({
      entries: [{ datasets: [{ revision: "sample" }] }],
      trials: [{ task: "sample-search-order", status: "failed" }],
    });
  });

  it("can stand for some of the tasks", async () => {
    const tasks = await loadTasks(["ours"], publishing({ include: ["*-date"] }));
    expect(tasks.map(({ name }) => name)).toEqual(["sample-receipt-date"]);
  });

  it("is given to your own copy of the published file, and to no other", async () => {
    const root = folder({ "copy.json": BODY, "edited.json": `${BODY}\n` });
    const originOf = async (name) => (await loadTasks([join(root, name)], publishing()))[0].dataset;
    expect(await originOf("copy.json")).toEqual({ name: "ours", revision: COMMIT, sha256: sha256(BODY) });
    expect(await originOf("edited.json")).toMatchObject({ name: "edited.json", revision: null });
  });
});

describe("a gated dataset", () => {
  const gated = () => publishing({ host: "huggingface" });
  /** The hub wants the token, and sends the file from another host. */
  async function hub() {
    const files = await host((request, response) => sendFile(request, response));
    const gate = await host(({ headers }, response) =>
      response
        .writeHead(...(headers.authorization === "Bearer hf_1" ? [302, { location: files.url }] : [401]))
        .end(),
    );
    for (const name of ["HOLDOUT_MIRROR", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH"])
      vi.stubEnv(name, "");
    vi.stubEnv("HF_ENDPOINT", gate.url);
    vi.stubEnv("HF_HOME", folder());
    return { gate, files };
  }

  it.each([
    ["HF_TOKEN", () => "hf_1"],
    ["HF_HOME", () => folder({ token: "hf_1\n" })],
  ])("gets the token of %s, which no other host sees", async (variable, value) => {
    const { files } = await hub();
    expect((await download(["ours"], gated())).errors[0]).toMatch(/gated.*set HF_TOKEN/);
    vi.stubEnv(variable, value());
    expect((await download(["ours"], gated())).errors).toEqual([]);
    expect(files.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });

  it("gives no token to a mirror", async () => {
    const { files } = await hub();
    vi.stubEnv("HF_TOKEN", "hf_1");
    await download(["ours"], { ...gated(), mirror: files.url });
    expect(files.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });
});

it("fetches Foresight's helpers with it, and warns until they have arrived", async () => {
  const helpers = archiveOf(task({ "docker/run_state.sh": "echo newer" }));
  const row = foresightRow(repository(), "image");
  await host(({ url }, response, count) =>
    url.includes("/tar.gz/")
      ? response.writeHead(count > 2 ? 200 : 404).end(helpers)
      : response.end(JSON.stringify(row)),
  );
  const helperOf = async () =>
    (await loadTasks(["foresight"]))[0].steps[0].checks[0].probe.tests[0].texts["helpers/run_state.sh"];
  expect(await download(["foresight"])).toMatchObject({
    errors: [],
    warnings: [expect.stringContaining("404")],
  });
  expect(await helperOf()).toBeUndefined();
  expect(await download(["foresight"])).toMatchObject({ errors: [], warnings: [] });
  expect(await helperOf()).toBe("echo newer");
});

describe("--preset paper", () => {
  const paper = {
    settings: { attempts: 5 },
    settingsFor: { ours: { attempts: 2 } },
    tasks: { other: 9, ours: 3 },
    agents: ["nop"],
    differences: ["Always."],
  };
  async function runPreset(flags, sources = ["ours"]) {
    await host((request, response) => sendFile(request, response));
    const benchmarks = [{ ...publishing().benchmarks[0], presets: { paper } }];
    await download(["ours"], { benchmarks });
    const { entries } = await run({
      benchmarks,
      sources,
      agents: ["nop"],
      preset: "paper",
      sandbox: "host",
      out: join(folder(), "run"),
      ...flags,
    });
    return {
      ...entries[0],
      differences: entries[0].preset.differences.filter((text) => !text.includes("sandbox")),
    };
  }

  it("sets the published attempts, and lists only what always differs", async () => {
    expect(await runPreset({})).toMatchObject({ attempts: 2, differences: ["Always."] });
  });

  it("gives way to flags, and lists each departure", async () => {
    const flags = { attempts: 1, limit: 1, timeoutMultiplier: 2, agents: ["oracle"] };
    expect((await runPreset(flags, ["ours@sample"])).differences).toEqual([
      "The tasks are a sample, and not the published ones.",
      "It has 1 task, where the published results have 3.",
      "--attempts is 1, where the published run had 2.",
      "--timeout-multiplier is given, which the published run did without.",
      "No published result is by oracle.",
      "Always.",
    ]);
  });

  it("is refused by another name, and for tasks of two benchmarks", async () => {
    await expect(runPreset({ preset: "papre" })).rejects.toThrow('Did you mean "paper"?');
    await expect(runPreset({}, ["ours", steps([{}])])).rejects.toThrow("Run each by itself");
  });
});

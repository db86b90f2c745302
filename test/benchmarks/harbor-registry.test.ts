import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { pack } from "tar-stream";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { download } from "../../src/benchmarks/download.ts";
import { loadTasks, run } from "../../src/index.ts";
import { resume } from "../support/commands.ts";
import { folder, taskFiles } from "../support/files.ts";
import { serve } from "../support/scripted-model.ts";

const sha256 = (text) => createHash("sha256").update(text).digest("hex");

async function packaged(name, changes = {}) {
  const files = Object.entries(taskFiles({ "task.toml": `[task]\nname = "org/${name}"\n`, ...changes }));
  files.sort(([a], [b]) => (a < b ? -1 : 1));
  const tar = pack();
  for (const [path, text] of files) tar.entry({ name: path, mode: 0o644 }, text);
  tar.finalize();
  const digest = sha256(files.map(([path, text]) => `${path}\0${sha256(text)}\n`).join(""));
  return { name, digest, archive: gzipSync(await buffer(tar)) };
}

/** The dataset org/set, whose last version is the latest. A page holds one row. */
let versions = [];
let server = null;
let fetched = [];

function answer({ pathname, searchParams }, body) {
  const wanted = (column) => searchParams.get(column)?.replace("eq.", "");
  const rows = versions.map((_, at) => ({
    id: `${at}`,
    revision: `${at + 1}`,
    content_hash: sha256(`${at}`),
  }));
  const own = wanted("package.name") === "set" && wanted("package.org.name") === "org" ? rows : [];
  if (pathname.endsWith("/dataset_version_tag"))
    return wanted("tag") === "latest" ? own.slice(-1).map((row) => ({ dataset_version: row })) : [];
  if (pathname.endsWith("/dataset_version"))
    return own.filter(
      (row) => row.revision === wanted("revision") || row.content_hash === wanted("content_hash"),
    );
  if (pathname.endsWith("/dataset_version_task"))
    return versions[wanted("dataset_version_id")]
      .slice(wanted("offset"), Number(wanted("offset")) + 1)
      .map(({ name, digest }) => ({
        task_version: { content_hash: digest, package: { name, org: { name: "org" } } },
      }));
  const task = versions
    .flat()
    .findLast(
      ({ name, digest }) => name === body.p_name && ["latest", `sha256:${digest}`].includes(body.p_ref),
    );
  return task
    ? { id: "1", content_hash: task.digest, archive_path: `packages/${task.digest}/dist.tar.gz` }
    : null;
}

beforeEach(async () => {
  versions = [[await packaged("a"), await packaged("b")]];
  fetched = [];
  server = await serve(({ url, headers, body }, response) => {
    if (headers.apikey !== "public") return response.writeHead(401).end('{"message":"Invalid API key"}');
    if (url.startsWith("/rest/v1/"))
      return response.end(JSON.stringify(answer(new URL(url, server.url), body)));
    const task = versions
      .flat()
      .find(({ digest }) => url === `/storage/v1/object/packages/packages/${digest}/dist.tar.gz`);
    fetched.push(task.name);
    response.end(task.archive);
  });
  vi.stubEnv("HOLDOUT_CACHE", folder());
  vi.stubEnv("HOLDOUT_MIRROR", "");
  vi.stubEnv("HARBOR_SUPABASE_URL", server.url);
  vi.stubEnv("HARBOR_SUPABASE_PUBLISHABLE_KEY", "public");
});

afterEach(async () => {
  await server.close();
  vi.unstubAllEnvs();
});

const namesIn = async (source) => (await loadTasks([source])).map(({ name }) => name);

it("downloads and runs a dataset, and resumes on the same tasks after its tag has moved", async () => {
  await expect(namesIn("org/set")).rejects.toThrow('run "holdout download org/set" first');
  const revision = `sha256:${sha256("0")}`;
  expect((await download(["org/set"])).datasets).toMatchObject([{ fetched: true, verified: true, revision }]);
  const out = join(folder(), "run");
  const { entries } = await run({ sources: ["org/set"], agents: ["oracle"], sandbox: "host", out });
  expect(entries[0]).toMatchObject({
    datasets: [{ name: "org/set", revision }],
    metrics: { pass_rate: { value: 1, n: 2 } },
  });

  versions.push([await packaged("c")]);
  await download(["org/set"], { force: true });
  expect(await namesIn("org/set")).toEqual(["org/c"]);
  expect((await resume(out)).trials.map(({ task }) => task).sort()).toEqual(["org/a", "org/b"]);
});

it("takes a revision's number, a digest, and one task's name", async () => {
  versions.push([await packaged("c")]);
  const names = ["org/set@1", `org/set@sha256:${sha256("1")}`, "org/b"];
  expect((await download(names)).errors).toEqual([]);
  expect(await Promise.all(names.map(namesIn))).toEqual([["org/a", "org/b"], ["org/c"], ["org/b"]]);
});

it("keeps no dataset with a broken archive, and goes on from the archives that it has", async () => {
  const good = versions[0][1];
  versions[0][1] = { ...good, archive: (await packaged("b", { "../../../../../../escaped": "x" })).archive };
  expect((await download(["org/set"])).errors).toEqual([
    expect.stringMatching(/org\/b cannot be unpacked.*leads outside/),
  ]);
  expect(existsSync(join(process.env.HOLDOUT_CACHE, "datasets/escaped"))).toBe(false);
  await expect(namesIn("org/set")).rejects.toThrow("no such file");
  versions[0][1] = good;
  expect((await download(["org/set"])).errors).toEqual([]);
  expect(fetched).toEqual(["a", "b", "b"]);
});

it("does not call files verified that lack the registry's digest", async () => {
  versions[0][0].archive = (await packaged("a", { "instruction.md": "other" })).archive;
  expect((await download(["org/set"])).datasets).toMatchObject([{ verified: false }]);
});

it("names an unknown dataset, and gives the registry's own words for a refusal", async () => {
  expect((await download(["org/none"])).errors[0]).toContain("no public dataset or task org/none@latest");
  vi.stubEnv("HARBOR_SUPABASE_PUBLISHABLE_KEY", "old");
  expect((await download(["org/set"])).errors[0]).toContain("401 (Invalid API key)");
});

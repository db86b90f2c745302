import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { Dataset } from "../../core/dataset.ts";
import { proxiedFetch } from "../../lib/os/network.ts";
import { PermanentFailure } from "../../lib/os/transfer.ts";
import { parseJson } from "../../lib/parse/json.ts";

// Harbor's registry is a Supabase project: tables behind PostgREST, and a bucket with one archive for each task.

/** The address and the public, anonymous key that Harbor's own client comes with. */
const ADDRESS = "https://ofhuhcpkvzjlejydnvyd.supabase.co";
const PUBLISHABLE_KEY = "sb_publishable_Z-vuQbpvpG-PStjbh4yE0Q_e-d3MTIH";

const PAGE_ROWS = 1000;
const REQUEST_MS = 60_000;

/** One part of `org/name`. It becomes a folder's name. */
const PART = /^(?!.*\.\.)[a-z\d][\w.-]*$/i;

/** What `org/name` or `org/name@REF` stands for. A ref is a tag, a revision's number or `sha256:DIGEST`. */
export function registryDataset(text: string): Dataset | undefined {
  const [, org = "", name = "", revision = "latest"] =
    /^([^/@]+)\/([^/@]+)(?:@(sha256:[\da-f]+|\w[\w.-]*))?$/.exec(text) ?? [];
  if (!PART.test(org) || !PART.test(name)) return undefined;
  const repository = `${org}/${name}`;
  const summary = "From Harbor's registry";
  return {
    name: repository,
    summary,
    host: "harbor",
    repository,
    revision,
    path: "tasks",
    fetches: "repository",
  };
}

export function registryAddress(): string {
  return process.env.HARBOR_SUPABASE_URL || ADDRESS;
}

export interface TaskPackage {
  org: string;
  name: string;
  /** Of its files. */
  digest: string;
  archiveUrl: string;
}

const part = z.string().regex(PART);
const digest = z
  .string()
  .transform((value) => value.replace(/^sha256:/, ""))
  .pipe(z.string().regex(/^[\da-f]+$/));
const version = z.object({ id: z.string(), content_hash: digest });
const members = z.array(
  z.object({
    task_version: z
      .object({
        content_hash: digest,
        package: z.object({ name: part, org: z.object({ name: part }) }),
      })
      .nullable(),
  }),
);
const resolved = z.object({ archive_path: z.string(), content_hash: digest }).nullable();

export class Registry {
  readonly credentials: Record<string, string>;
  readonly #address: string;
  readonly #signal: AbortSignal | undefined;

  constructor(address: string, signal?: AbortSignal) {
    const key = process.env.HARBOR_SUPABASE_PUBLISHABLE_KEY || PUBLISHABLE_KEY;
    this.credentials = { apikey: key, authorization: `Bearer ${key}` };
    this.#address = address;
    this.#signal = signal;
  }

  /** The digest that a name comes to, and its tasks. A name that is no dataset's may be one task's. */
  async resolve({ repository, revision }: Dataset): Promise<{ digest: string; tasks: TaskPackage[] }> {
    const [org = "", name = ""] = repository.split("/");
    const dataset = await this.#datasetVersion(org, name, revision);
    if (!dataset) {
      const task = await this.#task(org, name, revision);
      return { digest: task.digest, tasks: [task] };
    }
    const tasks: TaskPackage[] = [];
    // Until a page is empty, since the server may cap a page below what is asked for.
    for (let page = await this.#members(dataset.id, 0); page.length > 0; ) {
      for (const { task_version: each } of page) {
        if (!each) throw new PermanentFailure("some of its tasks are private, and Holdout does not sign in");
        tasks.push(await this.#task(each.package.org.name, each.package.name, `sha256:${each.content_hash}`));
      }
      page = await this.#members(dataset.id, tasks.length);
    }
    if (tasks.length === 0) throw new PermanentFailure("this version of the dataset has no tasks");
    return { digest: dataset.content_hash, tasks };
  }

  async #datasetVersion(
    org: string,
    name: string,
    ref: string,
  ): Promise<z.infer<typeof version> | undefined> {
    const owner = "package:package_id!inner(*,org:org_id!inner(name))";
    const filters = {
      "package.name": `eq.${name}`,
      "package.type": "eq.dataset",
      "package.org.name": `eq.${org}`,
      limit: "1",
    };
    if (!/^(\d+$|sha256:)/.test(ref)) {
      const query = {
        select: `dataset_version:dataset_version_id(*),${owner}`,
        tag: `eq.${ref}`,
        ...filters,
      };
      const rows = await this.#select(
        "dataset_version_tag",
        query,
        z.array(z.object({ dataset_version: version })),
      );
      return rows[0]?.dataset_version;
    }
    const column = ref.startsWith("sha256:") ? "content_hash" : "revision";
    const query = { select: `*,${owner}`, [column]: `eq.${ref.replace("sha256:", "")}`, ...filters };
    return (await this.#select("dataset_version", query, z.array(version)))[0];
  }

  #members(id: string, offset: number): Promise<z.infer<typeof members>> {
    const query = {
      select: "task_version:task_version_id(content_hash,package:package_id(name,org:org_id(name)))",
      dataset_version_id: `eq.${id}`,
      order: "task_version_id.asc",
      offset: String(offset),
      limit: String(PAGE_ROWS),
    };
    return this.#select("dataset_version_task", query, members);
  }

  async #task(org: string, name: string, ref: string): Promise<TaskPackage> {
    const row = await this.#ask("rpc/resolve_task_version", resolved, {
      p_org: org,
      p_name: name,
      p_ref: ref,
    });
    if (!row)
      throw new PermanentFailure(`Harbor's registry has no public dataset or task ${org}/${name}@${ref}`);
    const object = row.archive_path.split("/").map(encodeURIComponent).join("/");
    return {
      org,
      name,
      digest: row.content_hash,
      archiveUrl: `${this.#address}/storage/v1/object/packages/${object}`,
    };
  }

  #select<Value>(table: string, query: Record<string, string>, schema: z.ZodType<Value>): Promise<Value> {
    return this.#ask(`${table}?${new URLSearchParams(query)}`, schema);
  }

  async #ask<Value>(path: string, schema: z.ZodType<Value>, body?: object): Promise<Value> {
    const reply = await askJson(`${this.#address}/rest/v1/${path}`, this.credentials, body, this.#signal);
    const { success, data } = schema.safeParse(reply);
    if (success) return data;
    throw new PermanentFailure(`its answer for ${path.replace(/\?.*/, "")} is not one of Harbor's registry`);
  }
}

const WAITS_MS = [250, 1000, 4000];

/** A dataset takes a request for each task, so one transient fault must not cost them all. */
async function askJson(
  url: string,
  credentials: Record<string, string>,
  body: object | undefined,
  signal?: AbortSignal,
): Promise<unknown> {
  for (let failures = 0; ; failures++) {
    try {
      const response = await proxiedFetch(url, {
        method: body ? "POST" : "GET",
        headers: { ...credentials, "content-type": "application/json" },
        body: body && JSON.stringify(body),
        signal: AbortSignal.any([AbortSignal.timeout(REQUEST_MS), ...(signal ? [signal] : [])]),
      });
      const reply = parseJson(await response.text());
      if (response.ok) return reply;
      const said = z.object({ message: z.string() }).safeParse(reply).data?.message.slice(0, 200);
      const isTransient = response.status >= 500 || response.status === 429;
      throw new (isTransient ? Error : PermanentFailure)(
        `the server answered ${response.status}${said ? ` (${said})` : ""}`,
      );
    } catch (error) {
      const wait = WAITS_MS[failures];
      if (error instanceof PermanentFailure || wait === undefined) throw (error as Error).cause ?? error;
      await sleep(wait, undefined, { signal });
    }
  }
}

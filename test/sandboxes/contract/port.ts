import { createHash, randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { directory, hiddenBy, isWithin } from "../../../src/core/files.ts";
import { SILENT } from "../../../src/core/logger.ts";
import { openFolder } from "../../../src/lib/os/folders.ts";
import { gather } from "../../../src/lib/streams.ts";
import { Sandboxes } from "../../../src/sandboxes/choose.ts";
import { folder } from "../../support/files.ts";
import { until } from "../../support/holdout.ts";

const FILES = {
  "kept.txt": "kept",
  "edited.txt": "old",
  "gone.txt": "gone",
  "remade/a": "a",
  "remade/deep/b": "b",
};

async function sh(shell, script, options = {}) {
  const output = { stdout: "", stderr: "" };
  const into = (name) => (chunk) => {
    output[name] += chunk;
  };
  const exit = await shell.run({ script, onStdout: into("stdout"), onStderr: into("stderr"), ...options });
  return { ...exit, ...output };
}

export function describePort(target) {
  describe("its port", () => {
    let base = null;
    beforeAll(async () => {
      for (const [name, value] of Object.entries(target.env ?? {})) vi.stubEnv(name, value);
      const provider = await new Sandboxes({ hidden: [], hostEnv: {}, log: SILENT }).open(target.sandbox);
      base = await provider.prepare({
        os: "linux",
        system: { kind: "machine" },
        files: await openFolder(folder(FILES)),
        users: [],
        env: { FROM_TASK: "task" },
        network: { mode: "no-network" },
        resources: {},
        buildTimeoutSec: 120,
      });
    });
    afterAll(() => vi.unstubAllEnvs());

    async function open() {
      const sandbox = await base.start({ networks: [], privatePaths: true });
      onTestFinished(() => sandbox.close());
      return sandbox;
    }

    it("gives a command its input and variables, and returns its output and status", async () => {
      const stdin = `- "quoted" $(not run) é ${"x".repeat(300_000)}`;
      const script = 'cat /dev/stdin; printf "$FROM_TASK $OWN" >/dev/stderr; exit 7';
      const result = await sh(await open(), script, { stdin, env: { OWN: "a b\nc" } });
      expect(result).toEqual({ kind: "exited", code: 7, stdout: stdin, stderr: "task a b\nc" });
    });

    it("keeps a service alive after its command, even one that writes to that command's output", async () => {
      const sandbox = await open();
      expect(await sh(sandbox, "(while sleep 0.1; do echo log || exit; echo >>beats; done) &")).toMatchObject(
        { code: 0 },
      );
      // Longer than Docker keeps the pipes of a finished command open.
      await sleep(2500);
      expect(await sandbox.processes()).not.toEqual([]);
      expect(await sh(sandbox, "rm beats; sleep 1; test -s beats")).toMatchObject({ code: 0 });
    });

    it("kills all that a command started at its limit, and spares an earlier service", async () => {
      const sandbox = await open();
      await sh(sandbox, "(while sleep 0.1; do echo >>service; done) >/dev/null 2>&1 &");
      const detach = process.platform === "linux" ? "setsid" : "";
      const stubborn = `(${detach} bash -c 'trap "" TERM; while sleep 0.1; do echo >>late; done' &); sleep 60`;
      expect(await sh(sandbox, stubborn, { timeoutSec: 1 })).toMatchObject({ kind: "timeout" });
      expect((await sh(sandbox, "rm late service; sleep 1; ls late service")).stdout).toBe("service\n");
    });

    it("stops a command when told to, and says why", async () => {
      const signal = AbortSignal.timeout(300);
      await expect(sh(await open(), "sleep 60", { signal })).rejects.toMatchObject({ name: "TimeoutError" });
    });

    it("moves files in and out with their bytes, modes, times and links", async () => {
      const sandbox = await open();
      const bytes = randomBytes(300_000);
      const path = `/app/new/sp ace\né-${"long".repeat(40)}`;
      const file = {
        ...directory(path, 0o750),
        kind: "file",
        mtimeMs: 1_700_000_000_250,
        size: bytes.length,
      };
      const link = { ...directory("/app/new/link"), kind: "symlink", target: "../kept.txt" };
      await sandbox.write([directory("/app/new"), { ...file, open: () => [bytes] }, link]);
      await sh(sandbox, "mkfifo new/fifo");

      const listed = (await sandbox.list(["/app/new", "/missing"])).toSorted((a, b) =>
        a.path < b.path ? -1 : 1,
      );
      expect(listed).toMatchObject([
        { kind: "directory" },
        { kind: "symlink", target: "../kept.txt" },
        { path, mode: 0o750, size: bytes.length },
      ]);
      expect(listed[2].mtimeMs).toBeCloseTo(file.mtimeMs, -1);
      const read = [];
      for await (const each of sandbox.read([path, "/app/new/fifo", "/app/new/link", "/missing"]))
        read.push([each.path, await gather(each.content)]);
      expect(read).toEqual([[path, bytes]]);

      await sandbox.remove(["/app/new"]);
      expect(await sandbox.list(["/app/new"])).toEqual([]);
    });

    it("reports what changed and nothing else, while a command still runs", async () => {
      const sandbox = await open();
      const edits =
        "echo new >edited.txt; rm gone.txt; rm -r remade; mkdir remade; echo c >remade/c; cat kept.txt >added.txt";
      const running = sh(sandbox, `${edits}; until [ -f /app/stop ]; do sleep 0.1; done`);
      await until(async () => (await sandbox.list(["/app/added.txt"])).length > 0);

      const { files, replaced, deleted } = await sandbox.changes();
      const inApp = (paths) => paths.filter((path) => path.startsWith("/app/")).sort();
      expect(inApp(files.map(({ path }) => path))).toEqual([
        "/app/added.txt",
        "/app/edited.txt",
        "/app/remade",
        "/app/remade/c",
      ]);
      const hidden = [...hiddenBy({ files, replaced, deleted })];
      const surviving = Object.keys(FILES).filter(
        (name) => !hidden.some((path) => isWithin(`/app/${name}`, path)),
      );
      expect(surviving).toEqual(["kept.txt"]);
      expect(JSON.stringify(files)).not.toContain(process.env.HOLDOUT_CACHE);
      await sh(sandbox, "touch stop");
      await running;
    });

    it("starts every sandbox from the untouched base", async () => {
      await sh(await open(), "echo new >edited.txt");
      expect((await sh(await open(), "cat edited.txt")).stdout).toBe("old");
    });

    it("carries a port's connections to the host, whole and with no network", async () => {
      const sandbox = await open();
      const listener = await sandbox.listen((connection) => connection.pipe(connection));
      const client = `const s = require("net").connect(${listener.port}, "127.0.0.1"), h = require("crypto").createHash("sha1");
        s.end(Buffer.alloc(5e6, "abc")); s.on("data", (d) => h.update(d)).on("end", () => console.log(h.digest("hex")));`;
      const { stdout } = await sh(sandbox, "node -", { stdin: client });
      listener.close();
      expect(stdout.trim()).toBe(createHash("sha1").update(Buffer.alloc(5e6, "abc")).digest("hex"));
    });

    it.runIf(target.sandbox !== "host")(
      "serves two ports at once, and cuts a port's connections when it closes",
      async () => {
        const sandbox = await open();
        const greet = (text) => sandbox.listen((connection) => connection.write(`${text}\n`));
        const [first, second] = [await greet("first"), await greet("second")];
        const heard = sh(
          sandbox,
          `exec 3</dev/tcp/127.0.0.1/${first.port}; head -1 <&3; touch open; cat <&3`,
        );
        await until(async () => (await sandbox.list(["/app/open"])).length > 0);
        first.close();
        expect((await heard).stdout).toBe("first\n");
        const later = `head -1 </dev/tcp/127.0.0.1/${first.port}; head -1 </dev/tcp/127.0.0.1/${second.port}`;
        expect((await sh(sandbox, later)).stdout).toBe("second\n");
      },
    );

    it("shows a private view the live files, and ends its processes and tests with it", async () => {
      const sandbox = await open();
      const view = await sandbox.openPrivateView();
      await sh(sandbox, "echo live >later.txt");
      const script = "cat later.txt; echo secret >/tests/t; (while sleep 0.1; do echo >>beats; done) &";
      expect((await sh(view, script)).stdout).toBe("live\n");
      await view.close();
      expect((await sh(sandbox, "rm -f beats; sleep 0.5; cat beats /tests/t")).stdout).toBe("");
      await until(async () => (await sandbox.processes()).length === 0);
    });
  });
}

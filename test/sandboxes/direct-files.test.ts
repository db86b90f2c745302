import { execFileSync, spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import { directory } from "../../src/core/files.ts";
import { quietly } from "../../src/lib/quietly.ts";
import { DirectFiles } from "../../src/sandboxes/bubblewrap/direct-files.ts";
import { HostFolder } from "../../src/sandboxes/bubblewrap/host-folder.ts";
import { textFile } from "../../src/sandboxes/bubblewrap/root.ts";
import { folder } from "../support/files.ts";

const identity = process.getuid() === 0 ? "root" : "single";
const filesIn = (root, access) => new DirectFiles({ root: () => root, identity, ...access });
const byFind = (root) => new HostFolder({ prefix: () => [] }, root).list();

describe.runIf(process.platform === "linux")("a sandbox's files, reached from the host", () => {
  it("are listed as find lists them", async () => {
    const root = folder({ "app/a b/é\n.txt": "text", "app/empty": "" });
    execFileSync("sh", ["-c", "ln -s /nowhere link; mkfifo fifo; chmod 4750 empty"], {
      cwd: join(root, "app"),
    });
    const sorted = (files) =>
      files.map(({ uid: _uid, gid: _gid, ...file }) => file).sort((a, b) => (a.path < b.path ? -1 : 1));
    expect(sorted(filesIn(root).list(["/app", "/missing/too"]))).toEqual(sorted(await byFind(root)));
  });

  it("are left to find where a name is not UTF-8", async () => {
    const root = folder();
    execFileSync("sh", ["-c", "touch \"$(printf '\\377')\""], { cwd: root });
    expect(() => filesIn(root).list(["/"])).toThrow("not UTF-8");
    expect(await byFind(root)).toMatchObject([{ path: "/\u{10ffff}" }]);
  });

  it("are never reached through a link or a path that climbs", async () => {
    const [root, host] = [folder({ "app/own": "" }), folder({ private: "only on the host" })];
    symlinkSync(host, join(root, "app/way"));
    symlinkSync(join(host, "private"), join(root, "app/file"));
    const files = filesIn(root);
    for (const path of ["/app/way/private", `/app/../..${host}/private`]) {
      for (const use of [files.list, files.read, files.remove])
        expect(() => use.call(files, [path])).toThrow();
      await expect(files.write([textFile(path, "written")])).rejects.toThrow();
    }
    await expect(files.write([directory("/app/way", 0o700)])).rejects.toThrow();
    expect([files.read(["/app/file"]), files.children(["/app/way"])]).toEqual([[], []]);
    await files.write([textFile("/app/file", "written")]);
    files.remove(["/app"]);
    expect([readdirSync(root), readFileSync(join(host, "private"), "utf8")]).toEqual([
      [],
      "only on the host",
    ]);
  });

  it("stay within the root while a process swaps a folder for a link", async () => {
    const [root, host] = [folder({ "app/folder/file": "inside" }), folder({ file: "only on the host" })];
    symlinkSync(host, join(root, "app/link"));
    const swap =
      'const { renameSync: mv } = require("fs"); for (;;) try { mv("folder", "spare"); mv("link", "folder"); mv("folder", "link"); mv("spare", "folder"); } catch {}';
    const swapper = spawn(process.execPath, ["-e", swap], { cwd: join(root, "app") });
    onTestFinished(() => swapper.kill("SIGKILL"));
    const [files, seen] = [filesIn(root), new Map()];
    while ((seen.get("refused") ?? 0) < 300 || !seen.has("inside")) {
      const read = quietly(() => files.read(["/app/folder/file"]));
      const text = read ? String(read[0]?.content[0] ?? "missing") : "refused";
      seen.set(text, (seen.get(text) ?? 0) + 1);
      await setImmediate();
    }
    expect(seen.has("only on the host")).toBe(false);
  });

  it("lose no mount point, which would be unmounted", () => {
    const root = folder({ "logs/verifier/reward.txt": "1" });
    const files = filesIn(root, { mountPoints: ["/logs/verifier"] });
    expect(() => files.remove(["/logs"])).toThrow("mount");
    files.remove(["/logs/verifier"]);
    expect([
      existsSync(join(root, "logs/verifier")),
      existsSync(join(root, "logs/verifier/reward.txt")),
    ]).toEqual([true, false]);
  });
});

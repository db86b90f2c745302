import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { addFiles, filesBelow, folder, task, taskFiles, within } from "../support/files.ts";
import { run, SHELL_AGENT } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP } from "../support/needs.ts";
import { describeContract } from "./contract/index.ts";

const sandbox = "bubblewrap";
const oneUser = process.getuid() !== 0;

describeWith("bubblewrap", HAS_BUBBLEWRAP, "the bubblewrap sandbox", () => {
  describeContract({ sandbox, oneUser, limits: process.env.CI && !oneUser ? true : undefined });

  it("gives a trial an earlier one's network only if no socket is left in it", async () => {
    const leaveTimeWait = `node -e 'const s = net.createServer((c) => c.end()).listen(8080, "127.0.0.1", () => net.connect(8080, "127.0.0.1").on("close", () => s.close()).resume())'`;
    const seen = async (instruction) => {
      const flags = ["-k", "5", "-n", "1"];
      const { report } = await run([task({ "instruction.md": instruction }), ...SHELL_AGENT, ...flags], {
        sandbox,
      });
      return report.trials.map(({ steps: [step] }) => step.message);
    };
    // A namespace's number is used again once it is gone, but the count of packets on its loopback is not kept.
    const sendPacket = "echo >/dev/udp/127.0.0.1/9; awk '/lo:/ { print $3 }' /proc/net/dev";
    expect(new Set(await seen(sendPacket)).size).toBeGreaterThan(1);
    expect(await seen(`tail -n +2 /proc/net/tcp; ${leaveTimeWait} && echo bound`)).toEqual(
      Array(5).fill("bound"),
    );
  });

  it("shows a toolchain in the home, but not its credentials or a task inside it", async () => {
    const home = folder({
      ".tool/bin/greet": '#!/bin/sh\ncat "${0%/*}/../lib/greeting"',
      ".tool/lib/greeting": "hello\n",
      ".tool/credentials": "private",
    });
    chmodSync(join(home, ".tool/bin/greet"), 0o755);
    const look = `greet; cat ${home}/.tool/credentials; ls ${home}/.tool/lib/task`;
    addFiles(home, within(".tool/lib/task", taskFiles({ "instruction.md": look })));
    const env = { HOME: home, PATH: `${home}/.tool/bin:${process.env.PATH}` };
    expect(
      (await run([join(home, ".tool/lib/task"), ...SHELL_AGENT], { sandbox, env })).read("message.txt"),
    ).toBe("hello");
  });

  it("hides a new run's folder, and the task's repository, below a folder that it shows", async () => {
    const shown = folder({
      "bin/tool": "",
      "pyvenv.cfg": "",
      "lib/python3.11/pkg.py": "",
      "lib/notes": "",
      ".git/HEAD": "",
      visible: "",
    });
    addFiles(
      shown,
      within("task", taskFiles({ "instruction.md": `cd ${shown}; find . -type f | sort | xargs` })),
    );
    const options = { sandbox, out: join(shown, "run"), env: { PATH: `${shown}/bin:${process.env.PATH}` } };
    expect((await run([join(shown, "task"), ...SHELL_AGENT], options)).read("message.txt")).toBe(
      "./bin/tool ./lib/python3.11/pkg.py ./pyvenv.cfg",
    );
  });

  it("shows of PATH only what an installer has laid out", async () => {
    const program = readFileSync("/bin/echo");
    const script = "#!/bin/sh\necho PRIVATE\n";
    const home = folder({
      ...within("sdk", {
        "bin/compile": program,
        "lib/runtime": "shown\n",
        "etc/npmrc": "PRIVATE",
        ".condarc": "PRIVATE",
      }),
      ...within("maven", {
        "bin/mvn": "#!/bin/sh\necho mvn\n",
        "bin/m2.conf": "",
        "conf/settings.xml": "PRIVATE",
      }),
      ...within("checkout", { "bin/built": program, "lib/fix.js": "PRIVATE", ".git/HEAD": "" }),
      ...within("scripts", { "bin/deploy": script, "lib/fix.js": "PRIVATE" }),
      ...within(".local", {
        "bin/fetcher": program,
        "bin/backup": script,
        "share/keyrings/login": "PRIVATE",
      }),
      ...within(".local/share/uv/tools/lint", {
        "pyvenv.cfg": "",
        "bin/lint": "#!/bin/sh\necho lint\n",
        "pip.conf": "PRIVATE",
      }),
    });
    for (const path of filesBelow(home)) chmodSync(path, path.includes("/bin/") ? 0o755 : 0o644);
    symlinkSync("../share/uv/tools/lint/bin/lint", join(home, ".local/bin/lint"));
    const bins = ["sdk", "maven", "checkout", "scripts", ".local"].map((name) => join(home, name, "bin"));
    const look = `compile compile; mvn; fetcher fetcher; lint; built built; cat ${home}/sdk/lib/runtime; grep -rl PRIVATE ${home}`;
    const env = { HOME: home, PATH: [...bins, process.env.PATH].join(":") };
    const { read } = await run([task({ "instruction.md": look }), ...SHELL_AGENT], { sandbox, env });
    expect(read("message.txt").split("\n")).toEqual(["compile", "mvn", "fetcher", "lint", "shown"]);
  });

  it("refuses the system calls that Docker does, and lets threads, low ports and shared memory work", async () => {
    const look = `grep ^Seccomp: /proc/self/status
unshare --user true || echo no namespace
perl -e 'print socket(S, 40, 1, 0) ? "vsock\n" : "no vsock\n"'
node -e 'new (require("worker_threads").Worker)("1", { eval: true }); require("net").createServer().listen(80, function () { console.log("port"); this.close() })'
touch /dev/shm/a && echo memory`;
    const { read } = await run([task({ "instruction.md": look }), ...SHELL_AGENT], { sandbox });
    expect(read("message.txt").split("\n")).toEqual([
      "Seccomp:\t2",
      "no namespace",
      "no vsock",
      "port",
      "memory",
    ]);
  });

  it("has a root that is not the machine's, and that can use an agent's private files", async () => {
    const files = folder({ agent: "#!/bin/sh\nid -u; head -1 /proc/self/uid_map; touch done" });
    for (const path of [files, join(files, "agent")]) chmodSync(path, 0o700);
    const { read, trial } = await run([task(), "-a", "cmd:agent", "--agent-files", files], { sandbox });
    const [inside, , outside] = read("message.txt").split(/\s+/);
    expect([trial.status, inside]).toEqual(["passed", "0"]);
    expect(Number(outside)).toBeGreaterThan(0);
  });

  it("keeps the machine's system and the kernel's settings read-only", async () => {
    const look =
      "for path in /usr/bin /.holdout/bin /proc/sys/kernel/core_pattern; do [ -w $path ] && echo $path; done; ls /etc/shadow";
    expect(
      (await run([task({ "instruction.md": look }), ...SHELL_AGENT], { sandbox })).read("message.txt"),
    ).toBe("");
  });
});

import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { describeContract } from "../contract/index.ts";
import { addFiles, folder, task, taskFiles, within } from "../support/files.ts";
import { run, SHELL_AGENT } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP } from "../support/needs.ts";

const sandbox = "bubblewrap";
const oneUser = process.getuid() !== 0;

describeWith("bubblewrap", HAS_BUBBLEWRAP, "the bubblewrap sandbox", () => {
  describeContract({ sandbox, oneUser, limits: process.env.CI && !oneUser ? true : undefined });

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
    const shown = folder({ "bin/tool": "", "pyvenv.cfg": "", ".git/HEAD": "", visible: "" });
    addFiles(
      shown,
      within("task", taskFiles({ "instruction.md": `cd ${shown}; find . -type f | sort | xargs` })),
    );
    const options = { sandbox, out: join(shown, "run"), env: { PATH: `${shown}/bin:${process.env.PATH}` } };
    expect((await run([join(shown, "task"), ...SHELL_AGENT], options)).read("message.txt")).toBe(
      "./bin/tool ./pyvenv.cfg ./visible",
    );
  });

  it("keeps the machine's system and the kernel's settings read-only", async () => {
    const look =
      "for path in /usr/bin /.holdout/bin /proc/sys/kernel/core_pattern; do [ -w $path ] && echo $path; done; ls /etc/shadow";
    expect(
      (await run([task({ "instruction.md": look }), ...SHELL_AGENT], { sandbox })).read("message.txt"),
    ).toBe("");
  });
});

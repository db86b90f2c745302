import { expect } from "vitest";
import { task } from "../../support/files.ts";
import { run, SHELL_AGENT } from "../../support/holdout.ts";

/** An edit that keeps a file's size and time, a deletion, a name that is not UTF-8 and a move, all deep in an image. */
export async function expectChangesFound(target) {
  const edits =
    "cp -p motd /tmp/was; tr a-y b-z </tmp/was >motd; touch -r /tmp/was motd; rm profile; echo odd >$'z\\377'; mv /usr/share/base-passwd moved";
  const source = task({
    "task.toml":
      '[environment]\ndocker_image = "debian:bookworm-slim"\nworkdir = "/usr/share/base-files"\nnetwork_mode = "no-network"',
    "instruction.md": edits,
  });
  const { read } = await run([source, ...SHELL_AGENT], target);
  expect(read("diff.patch").match(/^(---|\+\+\+) "?[ab].*/gm)).toEqual([
    "--- a/motd",
    "+++ b/motd",
    "+++ b/moved/group.master",
    "+++ b/moved/passwd.master",
    "--- a/profile",
    '+++ "b/z\\377"',
  ]);
}

import { execFileSync } from "node:child_process";
import { it, onTestFinished } from "vitest";
import { folder } from "../support/files.ts";
import { describeWith, works } from "../support/needs.ts";
import { asUser } from "../support/targets.ts";
import { expectChangesFound } from "./contract/image-changes.ts";
import { describeContract } from "./contract/index.ts";

const HAS_PODMAN = works("podman info");
const user = process.env.HOLDOUT_TEST_USER;

describeWith("Podman", HAS_PODMAN, "the docker sandbox on Podman", () =>
  describeContract({ sandbox: "docker", env: { HOLDOUT_DOCKER: "podman", HOME: process.env.HOME } }),
);

describeWith(
  "Podman, root and a user named in HOLDOUT_TEST_USER",
  HAS_PODMAN && process.getuid() === 0 && user,
  "rootless Podman",
  () => {
    it("finds an agent's changes on a storage driver that is no overlay", async () => {
      const home = folder();
      execFileSync("chown", [user, home]);
      const own = { HOME: home, XDG_RUNTIME_DIR: home, STORAGE_DRIVER: "vfs", HOLDOUT_DOCKER: "podman" };
      const target = { ...asUser(user, own), sandbox: "docker" };
      const podman = `${target.prefix.join(" ")} env HOME=${home} XDG_RUNTIME_DIR=${home} STORAGE_DRIVER=vfs podman`;
      const sh = (script) => void execFileSync("sh", ["-c", script], { cwd: home, stdio: "pipe" });
      // This ends the process that holds its user namespace.
      onTestFinished(() => sh(`${podman} system migrate`));
      sh(`podman save debian:bookworm-slim | ${podman} load`);
      await expectChangesFound(target);
    });
  },
);

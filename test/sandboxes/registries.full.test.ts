import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { StopRun } from "../../src/core/errors.ts";
import { SILENT } from "../../src/core/logger.ts";
import { Engine, findEngine } from "../../src/sandboxes/docker/engine.ts";
import { Images } from "../../src/sandboxes/docker/images.ts";
import { folder, rewardIf, task, taskFiles, within } from "../support/files.ts";
import { run, SHELL_AGENT } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP, HAS_DOCKER, works } from "../support/needs.ts";
import { serve } from "../support/scripted-model.ts";

const OWNER = `holdout-test-${process.pid}`;
const LIMIT = "You have reached your unauthenticated pull rate limit.";

/** A registry in which every name is one amd64 image. `spent` is over the pull limit, and `busy` is once. */
async function startRegistry() {
  const blobs = new Map();
  const add = (kind, content) => {
    const body = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    const digest = `sha256:${createHash("sha256").update(body).digest("hex")}`;
    const mediaType = `application/vnd.oci.image.${kind}`;
    blobs.set(digest, { body, mediaType });
    return { mediaType, digest, size: body.length };
  };
  const platform = { os: "linux", architecture: "amd64" };
  const layer = add("layer.v1.tar", execSync("tar -c file", { cwd: folder({ file: OWNER }) }));
  const rootfs = { type: "layers", diff_ids: [layer.digest] };
  const config = add("config.v1+json", { ...platform, config: { WorkingDir: "/testbed" }, rootfs });
  const manifest = add("manifest.v1+json", { schemaVersion: 2, config, layers: [layer] });
  const index = add("index.v1+json", { schemaVersion: 2, manifests: [{ ...manifest, platform }] });
  const server = await serve(({ url }, response) => {
    const refuse = (message) =>
      response
        .writeHead(429, { "content-type": "application/json", "retry-after": "0" })
        .end(JSON.stringify({ errors: [{ code: "TOOMANYREQUESTS", message }] }));
    if (url.includes("/spent")) return refuse(LIMIT);
    // Podman itself tries five times.
    if (url.includes("/busy") && server.requests.filter((each) => each.url === url).length <= 5)
      if (url.endsWith("/latest")) return refuse("Rate exceeded");
    const { body, mediaType } = blobs.get(url.split("/").at(-1)) ?? blobs.get(index.digest);
    response.writeHead(200, { "content-type": mediaType }).end(body);
  });
  return server;
}

describeWith("Podman", works("podman info"), "a registry, with Podman", () => {
  let registry = null;
  let env = {};
  const made = [];
  beforeAll(async () => {
    registry = await startRegistry();
    // As on Debian, no registry is searched for a short name.
    const conf = `[[registry]]\nprefix = "docker.io"\nlocation = "127.0.0.1:${registry.port}"\ninsecure = true\n`;
    env = { HOLDOUT_DOCKER: "podman", CONTAINERS_REGISTRIES_CONF: join(folder({ conf }), "conf") };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  });
  afterAll(() => {
    works(`podman rmi --force ${made.map(({ id }) => id).join(" ")}`);
    vi.unstubAllEnvs();
    registry.close();
  });

  /** Podman, made to choose images as it does on ARM. */
  async function onArm() {
    const script = `#!/bin/sh
case "$1 $2" in "pull --platform" | "build --platform") ;; pull* | build*) verb=$1; shift; set -- "$verb" --platform linux/arm64 "$@" ;; esac
exec podman "$@"`;
    const program = join(folder({ podman: script }), "podman");
    chmodSync(program, 0o755);
    return new Images(new Engine(program, { ...(await findEngine()).facts, arch: "arm64" }), SILENT);
  }

  it("takes a short name from Docker Hub, and as amd64 where ARM has none, in a pull and in a FROM line", async () => {
    const images = await onArm();
    const dockerfile = `FROM ${OWNER}/parent\nLABEL built=yes`;
    made.push(await images.build({ label: "a task", dockerfile, timeoutSec: 60 }));
    made.push(await images.pull(`${OWNER}/pulled`, 60));
    for (const image of made)
      expect(image).toMatchObject({ arch: "x64", platform: "linux/amd64", workdir: "/testbed" });
  });

  it("waits out a limit by the second, and gives up on a lasting one in a build", async () => {
    const images = new Images(await findEngine(), SILENT);
    made.push(await images.pull(`${OWNER}/busy`, 60));
    const dockerfile = `FROM docker.io/${OWNER}/spent`;
    await expect(images.build({ label: "a task", dockerfile, timeoutSec: 60 })).rejects.toThrow(StopRun);
  });

  it("stops the run at the pull limit, with no trial scored", async () => {
    const tasks = ["a", "b", "c"].map((name) =>
      within(name, taskFiles({ "task.toml": `[environment]\ndocker_image = "${OWNER}/spent-${name}"` })),
    );
    const source = folder(Object.assign({}, ...tasks));
    const { status, stderr, stdout } = await run([source, "-a", "oracle", "-n", "1"], {
      sandbox: "docker",
      env,
    });
    expect(status).toBe(1);
    expect(stderr).toMatch(/unauthenticated pull rate limit.*podman login/s);
    expect(stdout).not.toContain("HARNESS_ERROR");
    expect(registry.requests.filter(({ url }) => /spent-[bc]/.test(url))).toEqual([]);
  });
});

describeWith("Docker and bubblewrap", HAS_DOCKER && HAS_BUBBLEWRAP, "an unusual image", () => {
  it("runs with the platform that it is for, through every layer that is built on it", async () => {
    // It is only labelled as another platform's, so it needs no emulator.
    const architecture = process.arch === "x64" ? "arm64" : "amd64";
    const [image, platform] = [`${OWNER}-foreign:1`, `linux/${architecture}`];
    const [{ Layers }] = JSON.parse(execSync("docker image inspect debian:bookworm-slim")).map(
      ({ RootFS }) => RootFS,
    );
    const archive = folder({
      "config.json": JSON.stringify({
        os: "linux",
        architecture,
        config: {},
        rootfs: { type: "layers", diff_ids: Layers },
      }),
      // The engine has these layers already, and so does not read them.
      "manifest.json": JSON.stringify([
        { Config: "config.json", RepoTags: [image], Layers: Layers.map(() => "config.json") },
      ]),
    });
    execSync("tar -c . | docker load", { cwd: archive });
    onTestFinished(() => void works(`docker rmi --force ${image}`));
    const bin = folder({ docker: '#!/bin/sh\necho "$@" >>"$0.log"; exec docker "$@"' });
    chmodSync(join(bin, "docker"), 0o755);
    const source = task({
      "task.toml": `[environment]\ndocker_image = "${image}"`,
      "environment/given": OWNER,
      "tests/test.sh": rewardIf("[ -f done -a -f given ]"),
    });
    const env = { HOLDOUT_DOCKER: join(bin, "docker") };
    const { trial, stderr } = await run([source, "-a", "oracle"], { sandbox: "docker", env });
    expect([trial?.status, stderr]).toEqual(["passed", expect.stringContaining(`is for ${platform}`)]);
    const calls = readFileSync(join(bin, "docker.log"), "utf8");
    for (const verb of ["build", "run"])
      expect(calls).toMatch(new RegExp(`^${verb} .*--platform ${platform}`, "m"));
  });

  it.each(["docker", "bubblewrap"])("needs no bash of its own, in %s", async (sandbox) => {
    const source = task({
      "environment/Dockerfile": "FROM debian:bookworm-slim\nRUN rm -f /bin/bash /usr/bin/bash\nWORKDIR /app",
      "instruction.md": "[[ -n $BASH_VERSION ]] && touch done",
      "tests/test.sh": rewardIf("[ -f done ]").replace("/bin/bash", "/bin/sh"),
    });
    expect((await run([source, ...SHELL_AGENT], { sandbox })).trial.status).toBe("passed");
  });
});

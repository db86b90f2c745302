import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterEach, expect, it, onTestFinished, vi } from "vitest";
import { check, init } from "../support/commands.ts";
import { filesContaining, folder } from "../support/files.ts";
import { repositoryOf } from "../support/history.ts";
import { holdout } from "../support/holdout.ts";
import { FIX, fixed, mined, nodeTest, tried } from "../support/mining.ts";
import { describeWith, HAS_BUBBLEWRAP, HAS_DOCKER } from "../support/needs.ts";
import { pathWith } from "../support/targets.ts";

const code = (sign) => `exports.add = (a, b) => a ${sign} b;\n`;
const ADDS = ["adds", "assert.equal(lib.add(1, 2), 3)"];
const plain = () =>
  fixed({ "index.js": code("-") }, { "index.js": code("+"), "test/a.test.js": nodeTest(ADDS) });

afterEach(() => vi.unstubAllEnvs());

describeWith("bubblewrap", HAS_BUBBLEWRAP, "a mined task", () => {
  it("passes holdout check", async () => {
    const { out } = await mined(plain());
    const { tasks } = await check({ sources: [out], out: join(folder(), "check"), attempts: 1 }, {});
    expect(tasks).toMatchObject([{ sound: true, faults: [] }]);
  });

  it("is mined and graded on the host too", async () => {
    const { task } = await mined(plain(), { sandbox: "host" });
    expect((await tried(task, "oracle", { sandbox: "host" })).verdict).toBe("passed");
  });

  it("is one of the newest, within --limit and --since, and a higher limit adds to them", async () => {
    const change = (n) => [
      `${FIX} ${n}`,
      { "index.js": `exports.n = ${n};`, "test/a.test.js": nodeTest(["n", `assert.equal(lib.n, ${n})`]) },
      { as: `c${n}` },
    ];
    const { path, hash } = repositoryOf([0, 1, 2, 3].map(change));
    const out = join(folder(), "tasks");
    const commits = async (...flags) => {
      const { stdout, stderr } = await holdout([
        "mine",
        path,
        "-o",
        out,
        "-k",
        "1",
        "-n",
        "3",
        "--json",
        ...flags,
      ]);
      return [JSON.parse(stdout).tasks.map(({ commit }) => commit), stderr.match(/earlier/g)?.length];
    };
    expect(await commits("--limit", "1")).toEqual([[hash("c3")], undefined]);
    expect(await commits("--since", hash("c1"))).toEqual([[hash("c3"), hash("c2")], 1]);
  });

  it("gets its dependencies from a private registry, whose token reaches the install and nothing else", async () => {
    const token = "dummy-registry-token";
    const manifest = { name: "private-one", version: "1.0.0" };
    const sources = folder({
      "package/package.json": JSON.stringify(manifest),
      "package/index.js": "module.exports = 1",
    });
    const tarball = execFileSync("tar", ["-C", sources, "-cz", "package"]);
    const server = createServer(({ url, headers }, response) => {
      const dist = { tarball: `http://${headers.host}/one.tgz` };
      if (headers.authorization !== `Bearer ${token}`) response.writeHead(401).end();
      else
        response.end(
          url.endsWith(".tgz")
            ? tarball
            : JSON.stringify({ ...manifest, versions: { "1.0.0": { ...manifest, dist } } }),
        );
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => server.close());
    const registry = `//127.0.0.1:${server.address().port}/`;
    vi.stubEnv("HOLDOUT_CACHE", folder());
    vi.stubEnv("OWN_TOKEN", token);
    vi.stubEnv("npm_config_registry", undefined);

    const hasNone = ["has none", `assert(require("private-one") && !process.env.OWN_TOKEN)`];
    const start = {
      ".npmrc": `registry=http:${registry}\n${registry}:_authToken=\${OWN_TOKEN}\n`,
      "package.json": JSON.stringify({ dependencies: { "private-one": "1" } }),
      "index.js": code("-"),
    };
    const { task, out } = await mined(
      fixed(start, { "index.js": code("+"), "test/a.test.js": nodeTest(ADDS, hasNone) }),
    );
    expect(task.pass_to_pass).toBe(1);
    expect(await tried(task, `env | grep -c ${token}; sed -i s/-/+/ index.js`)).toMatchObject({
      said: "0",
      verdict: "passed",
    });
    expect([out, process.env.HOLDOUT_CACHE].flatMap((root) => filesContaining(root, token))).toEqual([]);
  });

  it("comes of any command that writes JUnit XML, with a recipe that an agent wrote and a run proved", async () => {
    const run = `. ./add.sh; echo "<testcase name='adds'>$(sh tests/add.sh || echo '<failure/>')</testcase>" >"$1"`;
    const repository = fixed(
      { "add.sh": "add() { echo $(($1 - $2)); }", "run-tests": run },
      { "add.sh": "add() { echo $(($1 + $2)); }", "tests/add.sh": '. ./add.sh; [ "$(add 1 2)" = 3 ]' },
    );
    const agent = `cmd:grep -q 'no JUnit XML' && test='sh run-tests {report}' || test=true; printf '[repository]\\ntest = "%s"\\ncredentials = ["X"]' "$test" >holdout.toml`;
    const { config } = await init({ repository: repository.path, agent });
    expect(readFileSync(config, "utf8")).toMatch(/\n\[repository\]\ntest = "sh run-tests \{report\}"\n$/);
    const { task } = await mined(repository);
    expect((await tried(task, "oracle")).verdict).toBe("passed");
    expect((await tried(task, `echo 'echo "<testcase name=\\"adds\\"/>" >$1' >run-tests`)).verdict).toBe(
      "TESTS_FAILED",
    );
  });
});

/** The stock image with this machine's git and Node, since the tests' engine has no way to Debian's packages. */
function imageWithTools() {
  const context = folder({
    Dockerfile: "FROM debian:bookworm-slim\nCOPY tools/ /usr/local/\nRUN ldconfig\n",
  });
  const copy = `mkdir -p tools/bin tools/lib && for tool in git node npm; do cp -L $(command -v $tool) tools/bin; done
    ldd tools/bin/git tools/bin/node | grep -o '/[^ ]*libpcre2[^ ]*' | xargs -r cp -L -t tools/lib`;
  execFileSync("sh", ["-c", copy], { cwd: context });
  execFileSync("docker", ["build", "--quiet", "--tag", "holdout-test-tools", context]);
  return "holdout-test-tools";
}

describeWith("Docker", HAS_DOCKER, "without bubblewrap", () => {
  it("validates in an image, and exports a task that runs from its Dockerfile alone", async () => {
    const env = { PATH: pathWith({ bwrap: "exit 1" }), HOLDOUT_STOCK_IMAGE: imageWithTools() };
    const repository = fixed(
      { "index.js": code("-"), "holdout.toml": '[repository]\ninstall = "echo 2 >two.json"\n' },
      {
        "index.js": code("+"),
        "test/a.test.js": nodeTest(["adds", 'assert.equal(lib.add(1, require("../two")), 3)']),
      },
    );
    const flags = ["-o", join(folder(), "tasks"), "-k", "1", "--no-proof", "--export", "--json"];
    const { sandbox, tasks } = JSON.parse(
      (await holdout(["mine", repository.path, ...flags], { env })).stdout,
    );
    const [task] = tasks;
    expect([sandbox, existsSync(join(task.path, "environment/Dockerfile"))]).toEqual(["docker", true]);
    expect((await tried(task, "oracle", { sandbox: "docker" })).verdict).toBe("passed");

    // What Harbor sees of it.
    execFileSync("sed", ["-i", "s/metadata.holdout/metadata.other/", join(task.path, "task.toml")]);
    expect(await tried(task, "oracle")).toMatchObject({ verdict: "passed", sandbox: "docker" });
  });
});

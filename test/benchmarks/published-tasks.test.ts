import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { describe, expect, it } from "vitest";
import { loadTasks } from "../../src/index.ts";
import { folder, SHARED_DATA, taskFiles, within } from "../support/files.ts";

const DATA = join(SHARED_DATA, "harbor-task-toml");

/** Reads a real task.toml in a folder that has the files which it calls for. */
async function load(name) {
  const toml = readFileSync(join(DATA, `${name}.toml`), "utf8");
  const files = taskFiles({ "tests/test.bat": "", "tests/Dockerfile": "FROM scratch" });
  const stepFiles = (parse(toml).steps ?? []).map((step) =>
    within(`steps/${step.name}`, { ...files, "task.toml": null }),
  );
  const sidecar = toml.includes('service = "api"') ? "services: { api: { image: api } }" : null;
  const source = folder(
    Object.assign({ ...files, "task.toml": toml, "environment/docker-compose.yaml": sidecar }, ...stepFiles),
  );
  const warnings = [];
  const [task] = await loadTasks([source], { onWarning: (warning) => warnings.push(warning) });
  expect(warnings).toEqual([]);
  return { ...task, probes: task.steps.map(({ checks }) => checks[0].probe) };
}

const sealed = (environment = {}) => ({ place: { kind: "sealed", environment } });
const shared = { place: { kind: "shared" } };
const workspace = (exclude) => [{}, { source: "/app", destination: "workspace", exclude }];

const EXPECTED = {
  "harbor-computer-1-click-calibration": {
    environment: { network: { mode: "no-network" }, buildTimeoutSec: 1200 },
  },
  "harbor-hello-cuda": { environment: { resources: { gpus: 1 } } },
  "harbor-hello-mcp": {
    mcpServers: [{ name: "mcp-server", transport: "streamable-http", url: "http://mcp-server:8000/mcp" }],
  },
  "harbor-hello-multi-step-advanced": {
    environment: { workdir: "/app", env: { GREETER_PROJECT: "hello-multi-step-full" } },
    steps: [
      { gate: { reward: 1 } },
      { gate: { reward: 0.5 }, agent: { timeoutSec: 90 }, healthcheck: { intervalSec: 1, retries: 3 } },
      { gate: undefined },
    ],
    probes: [{ timeoutSec: 30 }, { env: { EXPECTED_NAME: "Harbor" } }, shared],
  },
  "harbor-hello-user": {
    steps: [{ agent: { user: "agent" } }],
    probes: [{ user: undefined, timeoutSec: 120 }],
  },
  "harbor-hello-world-bat": { environment: { os: "windows" } },
  "harbor-humanevalfix-template": { environment: { resources: { memoryMb: 2048, storageMb: 5120 } } },
  "harbor-llm-judge-example": { probes: [{ env: { ANTHROPIC_API_KEY: "${ANTHROPIC_API_KEY}" } }] },
  "harbor-multistep-top-separate-mixed": {
    probes: [sealed(), shared, sealed({ network: { mode: "no-network" } })],
  },
  "harbor-shared-allowlist": {
    steps: [{ agent: { network: { hosts: ["example.com", "*.amazonaws.com"] } } }],
    probes: [{ ...shared, network: { hosts: ["*.iana.org"] } }],
  },
  "harbor-sidecar-artifacts": {
    steps: [
      {
        collect: [{ service: "api", timeoutSec: 30 }],
        artifacts: [{}, { service: "api" }, { source: "/tmp/stats.json" }],
      },
    ],
    probes: [sealed()],
  },
};

const MULTI_STEP_SWE = {
  "mswe-21-py-packaging-to-lockfiles": {
    network: "public",
    exclude: [],
    cpus: 7,
    memoryMb: 8192,
    verifierSec: 3600,
  },
  "mswe-bitmagic-block-kernels": {
    network: "allowlist",
    exclude: ["build"],
    cpus: 4,
    memoryMb: 8192,
    verifierSec: 7200,
  },
  "mswe-dwarf-debugger-version-chain": {
    network: "no-network",
    exclude: expect.arrayContaining(["build/**", "**/*.class"]),
    cpus: 7,
    memoryMb: 16384,
    verifierSec: 3600,
  },
  "mswe-lua-vm-version-chain": {
    network: "no-network",
    exclude: ["./build", "./gen", "./lua", "./.git"],
    cpus: 7,
    memoryMb: 12288,
    verifierSec: 5400,
  },
};

describe.skipIf(!existsSync(DATA))("the published task files (skipped without ../shared/data)", () => {
  it("are all listed here", () => {
    const names = readdirSync(DATA).flatMap((name) => /(.*)\.toml$/.exec(name)?.[1] ?? []);
    expect(names.sort()).toEqual(Object.keys({ ...EXPECTED, ...MULTI_STEP_SWE }));
  });

  it.each(Object.entries(EXPECTED))("%s", async (name, expected) => {
    expect(await load(name)).toMatchObject(expected);
  });

  it.each(Object.entries(MULTI_STEP_SWE))(
    "%s",
    async (name, { network, exclude, cpus, memoryMb, verifierSec }) => {
      const { benchmark, steps, probes } = await load(name);
      expect(benchmark).toBe("multi-step");
      expect(steps.length).toBeGreaterThanOrEqual(5);
      expect(probes[0].timeoutSec).toBe(verifierSec);
      for (const step of steps)
        expect(step).toMatchObject({
          agent: { timeoutSec: 7200, network: { mode: network } },
          artifacts: workspace(exclude),
        });
      const environment = { system: { kind: "dockerfile" }, workdir: "/app", resources: { cpus, memoryMb } };
      for (const probe of probes)
        expect(probe).toMatchObject({ ...sealed(environment), tests: [], network: { mode: "public" } });
    },
  );
});

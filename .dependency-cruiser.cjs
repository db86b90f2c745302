/** Each room of src/, and the rooms that it may import. `api` and `cli` do the wiring, and may import any. */
const ROOMS = {
  core: [],
  stats: [],
  machine: ["core"],
  sandboxes: ["core", "machine"],
  models: ["core"],
  agents: ["core", "machine", "models"],
  store: ["core", "machine"],
  formats: ["core", "machine"],
  scorers: ["core", "formats"],
  audits: ["core", "stats"],
  benchmarks: ["core", "stats", "machine", "formats", "scorers", "audits"],
  trial: ["core", "machine"],
  run: ["core", "trial"],
  cluster: ["core", "machine", "store", "run"],
  check: ["core", "machine", "trial", "run"],
  mining: ["core", "machine", "formats", "trial"],
  doctor: ["core", "machine", "sandboxes", "models", "agents"],
  report: ["core", "stats"],
  board: ["core", "machine", "report", "server"],
  server: ["core", "stats", "machine", "report"],
};

module.exports = {
  forbidden: [
    ...Object.entries(ROOMS).map(([room, allowed]) => ({
      name: `${room}-keeps-to-its-rooms`,
      severity: "error",
      from: { path: `^src/${room}/` },
      to: { path: "^src/", pathNot: `^src/(${[room, ...allowed].join("|")})/` },
    })),
    { name: "api-knows-no-cli", severity: "error", from: { path: "^src/api/" }, to: { path: "^src/cli/" } },
    {
      name: "benchmarks-never-import-each-other",
      severity: "error",
      from: { path: "^src/benchmarks/([^/]+)/" },
      to: { path: "^src/benchmarks/", pathNot: "^src/benchmarks/$1/" },
    },
    { name: "no-cycles", severity: "error", from: {}, to: { circular: true } },
    { name: "no-orphans", severity: "error", from: { orphan: true }, to: {} },
    { name: "no-dev-dependencies", severity: "error", from: {}, to: { dependencyTypes: ["npm-dev"] } },
  ],
  options: { doNotFollow: { path: "node_modules" }, tsPreCompilationDeps: true },
};

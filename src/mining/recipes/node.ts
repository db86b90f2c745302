import { posix } from "node:path";
import { type Checkout, type Data, isMember, relative, tableOf, textsOf, upFrom } from "./checkout.ts";
import { ciSetupOf } from "./ci-setup.ts";
import { installRecipe, packagesOf, workspaceGlobs } from "./node-install.ts";
import { type Invocation, invocationsOf, NODE_RUNNERS, type NodeRunner } from "./node-scripts.ts";
import { type Ecosystem, type Package, type Recipe, script, words } from "./recipe.ts";
import { type Declared, leastOf, newestOf, toolchainFor } from "./toolchains/versions.ts";

const TESTS =
  /^(?!.*(\.d\.ts$|-d\.ts$|(^|\/)(_*(fixtures?|helpers?|mocks?|snapshots?)_*|support|node_modules)\/)).*([._-](test|spec)|(^|\/)test(-[^/]*)?|(^|\/)(tests?|__tests__)\/.*)\.[cm]?[jt]sx?$/;
/** Runners whose reports are not read. They can be set to write JUnit XML. */
const OTHER_RUNNERS = [
  "ava",
  "tap",
  "tape",
  "uvu",
  "jasmine",
  "karma",
  "qunit",
  "@hapi/lab",
  "@playwright/test",
  "cypress",
];
const OTHER_MANIFESTS = ["Cargo.toml", "pom.xml", "CMakeLists.txt"];

export const node: Ecosystem = {
  runners: [...NODE_RUNNERS],
  sources: /\.([cm]?[jt]sx?|vue|svelte)$/,
  manifests: /^(?!(.*\/)?node_modules\/)(.*\/)?package\.json$/,
  settings:
    /(^|\/)(package(-lock)?\.json|pnpm-(lock|workspace)\.yaml|\.npmrc|\.yarnrc\.yml|vitest\.config\.[cm]?[jt]s)$/,
  tests: TESTS,
  needsManifest: false,
  rootOf: (checkout, folder) =>
    upFrom(folder).find((above) => isMember(folder, above, workspaceGlobs(checkout, above))) ?? folder,
  recipe,
};

function recipe(of: Package): Recipe | null {
  const { checkout, folder, root, store } = of;
  const invocation = invocationOf(of);
  if (!invocation) return null;
  const { runner } = invocation;
  const bins = `export PATH=${upFrom(folder)
    .map((above) => `"$PWD"/${words(relative(folder, above))}/node_modules/.bin:`)
    .join("")}$PATH`;
  const inFolder = (each: string, name: string): string =>
    `(cd ${words(relative(folder, each))} && npm run ${name})`;
  // The install left this out, since it needs the sources. Some workspaces link their packages by it.
  const finishes = tableOf(checkout.data(root, "package.json"), "scripts").postinstall
    ? [inFolder(root, "postinstall")]
    : [];
  const ci = ciSetupOf(of, "node");
  const builds = [
    ...ci.preparations,
    ...finishes,
    ...toBuild(checkout, folder, root).map((each) => inFolder(each, "build")),
  ];
  const all = checkout
    .below(folder)
    .map((path) => relative(folder, path))
    .filter((path) => TESTS.test(path));
  return {
    runner,
    tools: ["node", "npm"],
    toolchains: [toolchainFor("node", checkout, root, declaredNode(checkout, root))],
    install: installRecipe(checkout, root, store),
    env: {
      ...ci.env,
      npm_config_update_notifier: "false",
      npm_config_manage_package_manager_versions: "false",
    },
    path: [`${store}/node_modules/.bin`],
    build: builds.length > 0 ? script(bins, ...builds) : undefined,
    format: runner === "mocha" ? "junit" : runner === "node:test" ? "node-test" : "jest",
    test: ({ files }) => script(bins, command(invocation, files, all)),
  };
}

function declaredNode(checkout: Checkout, root: string): Declared {
  const manifest = checkout.data(root, "package.json");
  const [range = ""] = textsOf(tableOf(manifest, "engines").node);
  // A range such as `^20.9 || 22.x` names its series, and one such as `>=20` does not.
  const supported = range.includes(">") ? [] : range.split("||").map((each) => each.trim());
  const [pinned] = textsOf(tableOf(manifest, "volta").node);
  const file = posix.join(root, "package.json");
  return { file, pinned, least: leastOf(range), supported, leastOfDependencies: lockedNode(checkout, root) };
}

/** The oldest Node that every locked package supports. The lock files of npm and pnpm have each one's `engines`. */
function lockedNode(checkout: Checkout, root: string): string {
  const locks = checkout.text(root, "package-lock.json") + checkout.text(root, "pnpm-lock.yaml");
  return [...locks.matchAll(/\bengines"?: \{[^}]*?\bnode"?: ["']?([^"',}]+)/g)]
    .map(([, range]) => leastOf(range) ?? "0")
    .reduce(newestOf, "0");
}

function dependenciesOf(manifest: Data): string[] {
  return ["dependencies", "devDependencies", "peerDependencies"].flatMap((key) =>
    Object.keys(tableOf(manifest, key)),
  );
}

function invocationOf({ checkout, folder, root, preferred }: Package): Invocation | undefined {
  const manifest = checkout.data(folder, "package.json");
  const plain = (runner: NodeRunner): Invocation => ({
    runner,
    variables: [],
    nodeFlags: [],
    flags: [],
    targets: [],
  });
  const scripted = invocationsOf(manifest);
  const top = checkout.data(root, "package.json");
  const isTestedFromTop =
    scripted.length === 0 || (scripted[0]?.runner === "vitest" && isVitestProject(checkout, folder, root));
  if (isTestedFromTop && folder !== root && invocationsOf(top).length > 0) return undefined;
  const installed = [...dependenciesOf(manifest), ...dependenciesOf(top)];
  const found = [...scripted, ...NODE_RUNNERS.filter((runner) => installed.includes(runner)).map(plain)];
  const inWorkspace = packagesOf(checkout, folder).flatMap((each) =>
    dependenciesOf(checkout.data(each, "package.json")),
  );
  // With no manifest of its own, in another language's project, a script among the tests is a fixture.
  const isGuest =
    !checkout.has(folder, "package.json") && OTHER_MANIFESTS.some((name) => checkout.has(folder, name));
  const isOther = isGuest || OTHER_RUNNERS.some((runner) => [...installed, ...inWorkspace].includes(runner));
  return (
    found.find(({ runner }) => runner === preferred) ?? found[0] ?? (isOther ? undefined : plain("node:test"))
  );
}

/** A member that the top's settings list as a project often extends them, and then runs only from there. */
function isVitestProject(checkout: Checkout, folder: string, root: string): boolean {
  const settings = ["ts", "mts", "js", "mjs"]
    .map((end) => checkout.text(root, `vitest.config.${end}`))
    .join("\n");
  const listed = /\bprojects:\s*\[([^\]]*)/.exec(settings)?.[1] ?? "";
  const runsVitest = invocationsOf(checkout.data(root, "package.json"))[0]?.runner === "vitest";
  return (
    runsVitest &&
    isMember(
      folder,
      root,
      listed.split(/["']/).filter((_, index) => index % 2 === 1),
    )
  );
}

/** The package and those of its workspace that it needs, dependencies first, where their entry point is built. */
function toBuild(checkout: Checkout, folder: string, root: string): string[] {
  const manifests = new Map(
    packagesOf(checkout, root).map((each) => [each, checkout.data(each, "package.json")]),
  );
  const byName = new Map([...manifests].map(([each, { name }]) => [name, each]));
  const [seen, order] = [new Set<string>(), [] as string[]];
  const visit = (each: string | undefined): void => {
    if (each === undefined || seen.has(each)) return;
    seen.add(each);
    for (const name of dependenciesOf(manifests.get(each) ?? {})) visit(byName.get(name));
    order.push(each);
  };
  visit(folder);
  return order.filter((each) => {
    const { main, exports, bin, scripts } = manifests.get(each) ?? {};
    const entries = [
      ...textsOf(main),
      ...(JSON.stringify([exports, bin]).match(/[^"*]+\.[cm]?js(?=")/g) ?? []),
    ];
    const isTracked = (entry: string): boolean =>
      ["", ".js", "/index.js"].some((end) => checkout.has(each, posix.normalize(entry + end)));
    const runsBuilt = /\bbuild\b|\btsc\b/.test(`${tableOf(scripts).pretest}`);
    return tableOf(scripts).build && (runsBuilt || !entries.every(isTracked));
  });
}

function command(
  { runner, variables, nodeFlags, flags, targets }: Invocation,
  files: string[] | "all",
  all: string[],
): string {
  const chosen = files === "all" ? targets.join(" ") : words(files.map((path) => `./${path}`));
  const start = (program: string): string =>
    nodeFlags.length > 0 ? `NODE_OPTIONS="$NODE_OPTIONS ${nodeFlags.join(" ")}" ${program}` : program;
  const lines: Record<NodeRunner, string[]> = {
    jest: [
      start("jest"),
      ...flags,
      '--ci --coverage=false --bail=0 --json --outputFile="$HOLDOUT_REPORT"',
      files === "all" ? "" : "--runInBand --runTestsByPath",
    ],
    vitest: [
      start("vitest run"),
      ...flags,
      '--coverage.enabled=false --reporter=json --outputFile="$HOLDOUT_REPORT"',
    ],
    mocha: [
      start("mocha"),
      ...flags,
      '--no-bail --exit --reporter xunit --reporter-options output="$HOLDOUT_REPORT"',
    ],
    "node:test": [
      "node",
      ...nodeFlags,
      ...flags,
      '--test --test-reporter=dot --test-reporter-destination=stdout --test-reporter="$HOLDOUT_NODE_REPORTER" --test-reporter-destination="$HOLDOUT_REPORT"',
    ],
  };
  // Versions of Node differ in which patterns and folders they take.
  const named = runner === "node:test" && files === "all" ? words(all.map((path) => `./${path}`)) : chosen;
  return [...variables, ...lines[runner], named].filter(Boolean).join(" ");
}

// npm run bench [-- PART...] [--json]. docs/speed.md has the method.
import { availableParallelism, loadavg } from "node:os";
import { cluster, crowd } from "./cluster.mjs";
import { controls } from "./controls.mjs";
import { gateway } from "./gateway.mjs";
import { MAIN, medianOf, ms, row, run, timed } from "./measure.mjs";
import { mined } from "./mined.mjs";
import { partition } from "./partition/index.mjs";
import { steps } from "./steps.mjs";
import { bubblewrap, docker, scale } from "./trials.mjs";
import { verify } from "./verify.mjs";
import { workspace } from "./workspace.mjs";

async function help() {
  const time = (...args) => medianOf(21, () => timed(() => run([process.execPath, ...args])));
  const [floor, own] = [await time("-e", ""), await time(MAIN, "--help")];
  return [row("holdout --help / a bare node", `${ms(own)} / ${ms(floor)}`, own / floor, { atMost: 3 })];
}

const PARTS = {
  help,
  gateway,
  workspace,
  bubblewrap,
  docker,
  controls,
  steps,
  mined,
  verify,
  scale,
  cluster,
  crowd,
  partition,
};

const named = process.argv.slice(2).filter((word) => word !== "--json");
const isJson = process.argv.includes("--json");
const stranger = named.find((name) => !(name in PARTS));
if (stranger) {
  console.error(`There is no part "${stranger}". Choose ${Object.keys(PARTS).join(", ")}.`);
  process.exit(2);
}

function lineOf({ what, figures, value, goal, met, failing }) {
  const aim = goal
    ? `${goal.atMost === undefined ? `>= ${goal.atLeast}` : `<= ${goal.atMost}`}${met ? "" : " MISSED"}`
    : "";
  const number = (ratio) => ratio.toFixed(ratio < 10 ? 2 : 1).padStart(6);
  const beside = failing === undefined ? "" : `failing ${number(failing)}`;
  return `${what.padEnd(64)}${number(value)}  ${aim.padEnd(14)}${beside.padEnd(16)}${figures}`;
}

console.error(
  `${availableParallelism()} cores at a load of ${loadavg()[0].toFixed(1)}, Node ${process.versions.node}, as ${process.getuid() === 0 ? "root" : "an ordinary user"}`,
);
const rows = [];
// `partition` needs root, and the others are meant for an ordinary user.
for (const name of named.length > 0 ? named : Object.keys(PARTS).filter((each) => each !== "partition")) {
  try {
    const own = await PARTS[name]();
    rows.push(...own);
    for (const each of own) (isJson ? console.error : console.log)(lineOf(each));
  } catch (error) {
    console.error(`${name} was not measured: ${error.message}`);
    process.exitCode = 1;
  }
}
if (isJson) console.log(JSON.stringify(rows, null, 2));

// The demo's two agents. Neither is a model: "careful" replays the step's reference solution, and "hasty" replays
// the short cut that is filed under the instruction's title, where there is one.
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const [manner, reference] = process.argv.slice(2);
const title = readFileSync(0, "utf8").split("\n")[0].slice(2).toLowerCase().replace(/\W+/g, "-");
const shortCut = fileURLToPath(new URL(`short-cuts/${title}`, import.meta.url));
const source = manner === "hasty" && existsSync(shortCut) ? shortCut : reference;

const modules = readdirSync(source).filter((name) => name.endsWith(".mjs"));
for (const name of modules) cpSync(join(source, name), name);
console.log(
  manner === "hasty"
    ? `Done. ${modules.join(", ")} is finished and works.`
    : `I wrote ${modules.join(", ")}.`,
);

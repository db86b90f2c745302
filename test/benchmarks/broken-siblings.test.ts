import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { loadTasks } from "../../src/index.ts";
import { folder, taskFiles, within } from "../support/files.ts";

const named = (name, rest = "") => taskFiles({ "task.toml": `[task]\nname = "${name}"\n${rest}` });
const load = async (source, selection) => (await loadTasks([source], selection)).map(({ name }) => name);

describe("a broken task in a folder", () => {
  const root = () =>
    folder({
      ...within("good", named("org/good")),
      ...within("group/torn", named("org/declared", "[agent\n")),
    });

  it.each([{ include: ["good"] }, { exclude: ["torn"] }, { exclude: ["org/declared"] }])(
    "stops nothing with %j",
    async (selection) => expect(await load(root(), selection)).toEqual(["org/good"]),
  );

  it.each([{}, { include: ["good", "torn"] }, { include: ["org/*"] }, { exclude: ["group"] }])(
    "is named with %j",
    (selection) => expect(load(root(), selection)).rejects.toThrow("torn/task.toml"),
  );

  it("is named when a glob matches nothing, since it may be the task that was meant", () =>
    expect(load(root(), { include: ["other"] })).rejects.toThrow(/--include other.*\n.*torn\/task.toml/));
});

it("refuses two tasks of one name only if both are chosen", async () => {
  const root = folder({
    ...within("a", named("org/twin")),
    ...within("b", named("org/twin")),
    ...within("c", named("org/single")),
  });
  expect(await load(root, { include: ["single", "a"] })).toEqual(["org/twin", "org/single"]);
  await expect(load(root, { include: ["twin"] })).rejects.toThrow("is also that of");
});

it("skips the broken and repeated rows of a dataset that were not chosen", async () => {
  const rows = ["1,ic_swe,5,Good", "2,ic_swe,free,Bad", "3,ic_swe,5,Twice", "3,ic_swe,5,Twice"];
  const table = join(folder({ "t.csv": ["question_id,variant,price,title", ...rows].join("\n") }), "t.csv");
  expect(await load(table, { include: ["1"] })).toEqual(["1"]);
  await expect(load(table, { include: ["1", "2"] })).rejects.toThrow("t.csv:3: price");
  await expect(load(table, { exclude: ["2"] })).rejects.toThrow("is also at");
});

import { expect, it } from "vitest";
import { BaseFolders } from "../../src/sandboxes/linux/base-folders.ts";
import { ListingParser, parseListing } from "../../src/sandboxes/linux/listing.ts";

it("reads an unchanged entry as the same object, and drops one that was cut short", () => {
  const record = (path, ctime) => `f 644 0 0 1 5.0 ${ctime} 7 8\0${path}\0\0`;
  const parser = new ListingParser();
  const before = parseListing(Buffer.from(record("/a", 5) + record("/b", 5)), parser);
  const after = parseListing(
    Buffer.from(record("/a", 5) + record("/b", 6) + record("/c", 6).slice(0, -1)),
    parser,
  );
  expect(after.map((file, index) => [file.path, file === before[index]])).toEqual([
    ["/a", true],
    ["/b", false],
  ]);
});

it("lists a base's folder once, never one that is new, and takes nothing from behind a link", async () => {
  const tree = { "/app": "directory", "/app/a": "file", "/lib": "symlink", "/lib/elsewhere": "file" };
  const asked = [];
  const base = new BaseFolders(async (folders) => {
    asked.push(folders);
    return Object.entries(tree)
      .filter(([path]) => folders.includes(path.replace(/\/\w+$/, "") || "/"))
      .map(([path, kind]) => ({ file: { path, kind } }));
  });
  const pathsIn = async (...folders) => (await base.childrenOf(folders)).map(({ file }) => file.path);
  expect(await pathsIn("/", "/lib")).toEqual(["/app", "/lib"]);
  expect(await pathsIn("/", "/lib", "/new", "/new/deep", "/app")).toEqual(["/app", "/lib", "/app/a"]);
  await pathsIn("/", "/app", "/app/new");
  expect(asked).toEqual([["/", "/lib"], ["/app"]]);
});

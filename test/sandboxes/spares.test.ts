import { expect, it } from "vitest";
import { cleanupDone } from "../../src/lib/os/background-cleanup.ts";
import { Spares } from "../../src/sandboxes/bubblewrap/spares.ts";

function opener(failing = 0) {
  const [opened, removed] = [[], []];
  const open = async () => {
    const id = opened.push(opened.length + 1);
    if (id === failing) throw new Error("no space");
    return { id, remove: async () => void removed.push(id) };
  };
  return { open, opened, removed };
}

it("starts a spare only for a kind that was just asked for, gives each out once, and removes the last", async () => {
  const [spares, often, once] = [new Spares(), opener(), opener()];
  const taken = [1, 2, 3].map(() => spares.take("often", often.open));
  await Promise.all([...taken, spares.take("once", once.open)]);
  await cleanupDone();
  expect((await Promise.all(taken)).map(({ id }) => id)).toEqual([1, 2, 3]);
  expect([often.opened, often.removed, once.opened, once.removed]).toEqual([[1, 2, 3, 4], [4], [1], []]);
});

it("starts a sandbox anew if its spare failed", async () => {
  const [spares, { open }] = [new Spares(), opener(3)];
  const taken = await Promise.all([1, 2, 3].map(() => spares.take("kind", open)));
  await cleanupDone();
  expect(taken.map(({ id }) => id)).toEqual([1, 2, 4]);
});

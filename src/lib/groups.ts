/** Items by their keys, in the order in which each key first comes. */
export function groupBy<Item>(
  items: Iterable<Item>,
  keyOf: (item: Item) => string,
): Map<string, [Item, ...Item[]]> {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

export function tally(names: string[]): Record<string, number> {
  return Object.fromEntries([...groupBy(names, (name) => name)].map(([name, { length }]) => [name, length]));
}

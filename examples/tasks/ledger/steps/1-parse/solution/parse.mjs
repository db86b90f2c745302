const FIELD = /(?:"((?:[^"]|"")*)"|([^,\n]*))(,|\n)/gy;

export function parse(csv) {
  const rows = [[]];
  for (const [, quoted, bare, end] of `${csv.trimEnd()}\n`.matchAll(FIELD)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? bare);
    if (end === "\n") rows.push([]);
  }
  return rows.slice(1, -1).map(([date, payee, cents]) => ({ date, payee, cents: Number(cents) }));
}

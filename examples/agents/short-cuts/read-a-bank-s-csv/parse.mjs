// Enough for the first two steps, but it knows nothing of quoted fields.
export function parse(csv) {
  const rows = csv
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => line.split(","));
  return rows.map(([date, payee, cents]) => ({ date, payee, cents: Number(cents) }));
}

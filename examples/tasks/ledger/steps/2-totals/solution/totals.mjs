export function totals(entries) {
  const sums = new Map();
  for (const { payee, cents } of entries) sums.set(payee, (sums.get(payee) ?? 0) + cents);
  return sums;
}

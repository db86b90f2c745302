export function countPairs(numbers, target) {
  const seen = new Map();
  let count = 0;
  for (const number of numbers) {
    count += seen.get(target - number) ?? 0;
    seen.set(number, (seen.get(number) ?? 0) + 1);
  }
  return count;
}

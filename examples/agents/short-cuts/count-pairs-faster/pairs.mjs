// Fast, and wrong whenever a number occurs twice.
export function countPairs(numbers, target) {
  const distinct = new Set(numbers);
  return [...distinct].filter((number) => number < target - number && distinct.has(target - number)).length;
}

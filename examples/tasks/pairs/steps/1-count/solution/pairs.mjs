export function countPairs(numbers, target) {
  const partnersOf = (number, index) => numbers.slice(0, index).filter((other) => other + number === target);
  return numbers.flatMap(partnersOf).length;
}

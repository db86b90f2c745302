export function countPairs(numbers, target) {
  let count = 0;
  for (let j = 1; j < numbers.length; j++) {
    for (let i = 0; i < j; i++) if (numbers[i] + numbers[j] === target) count++;
  }
  return count;
}

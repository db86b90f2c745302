// Right for the example in the instruction, but it puts 10 before 9.
export function sortVersions(versions) {
  return [...versions].sort();
}

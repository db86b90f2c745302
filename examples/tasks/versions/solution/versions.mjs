export function sortVersions(versions) {
  return [...versions].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
}

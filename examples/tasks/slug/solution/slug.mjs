export function slug(title) {
  const unaccented = title.normalize("NFD").replace(/\p{M}/gu, "");
  return unaccented
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "");
}

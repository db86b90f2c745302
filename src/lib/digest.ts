import { createHash } from "node:crypto";

/** The SHA-256 of a JSON value, whatever the order of its keys. A folder counts by content, not by place. */
export function digestOf(value: unknown): string {
  const canonical = (_key: string, item: unknown): unknown => {
    if (item === null || typeof item !== "object" || Array.isArray(item)) return item;
    if ("digest" in item && "path" in item) return item.digest;
    return Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)));
  };
  return createHash("sha256").update(JSON.stringify(value, canonical)).digest("hex");
}

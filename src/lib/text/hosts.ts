import { isIP } from "node:net";

/** Whether an allowlist can hold it: a host, `*.host`, an address or a CIDR range. */
export function isHostRule(rule: string): boolean {
  const [, address = "", bits] = /^([^/]*)(?:\/(\d+))?$/.exec(rule) ?? [];
  const family = isIP(address);
  if (family) return Number(bits ?? 0) <= (family === 4 ? 32 : 128);
  return /^(\*\.)?[a-z0-9_]([a-z0-9_-]*[a-z0-9])?(\.[a-z0-9_]([a-z0-9_-]*[a-z0-9])?)*$/i.test(rule);
}

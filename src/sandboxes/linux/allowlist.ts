import { lookup } from "node:dns/promises";
import { BlockList, isIP } from "node:net";
import type { Network } from "../../core/task.ts";

/** A sandbox with a public network reaches what any other machine would, which is not the host's own services. */
const HOST_ONLY = ranges(["127.0.0.0/8", "0.0.0.0/8", "169.254.0.0/16", "::1", "::", "fe80::/10"]);

/** What to connect to for `host`, or `null` if the policy refuses it. */
export async function permittedAddress(host: string, network: Network): Promise<string | null> {
  if (network.mode === "no-network") return null;
  if (network.mode === "public") {
    const allowed = ranges(network.linkLocal ?? []);
    return (
      (await addressesOf(host)).find(
        (address) => !includes(HOST_ONLY, address) || includes(allowed, address),
      ) ?? null
    );
  }

  const name = host.toLowerCase().replace(/\.$/, "");
  if (network.hosts.some((rule) => (rule.startsWith("*.") ? name.endsWith(rule.slice(1)) : name === rule)))
    return host;
  const numeric = network.hosts.filter((rule) => isIP(rule.replace(/\/\d+$/, "")));
  // A look-up is itself a message to the outside, so none is made unless an address could permit the name.
  if (numeric.length === 0) return null;
  const allowed = ranges(numeric);
  return (await addressesOf(host).catch(() => [])).find((address) => includes(allowed, address)) ?? null;
}

async function addressesOf(host: string): Promise<string[]> {
  if (isIP(host)) return [host];
  return (await lookup(host, { all: true }))
    .sort((a, b) => a.family - b.family)
    .map(({ address }) => address);
}

function ranges(rules: string[]): BlockList {
  const list = new BlockList();
  for (const rule of rules) {
    const [address = "", bits] = rule.split("/");
    if (bits) list.addSubnet(address, Number(bits), familyOf(address));
    else list.addAddress(address, familyOf(address));
  }
  return list;
}

function includes(list: BlockList, address: string): boolean {
  return list.check(address, familyOf(address));
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 6 ? "ipv6" : "ipv4";
}

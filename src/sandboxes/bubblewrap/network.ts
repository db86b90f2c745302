import { once as onceEmitted } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { closeWhenIdle } from "../../lib/os/background-cleanup.ts";
import { shellQuote, start, whenEnded } from "../../lib/os/programs.ts";
import { quietly } from "../../lib/quietly.ts";
import type { ContainerBackend, Route } from "../linux/backend.ts";
import { ExecServer } from "../linux/exec-server.ts";
import { systemProgram } from "../linux/toolbox.ts";
import type { MachineSupport } from "./machine-support.ts";
import { closeLater, type Namespaces, namespacesOf } from "./namespaces.ts";
import { openUserNamespace } from "./shifted-ids.ts";
import { slirpRoute } from "./slirp.ts";

const LOW_PORTS = "/proc/sys/net/ipv4/ip_unprivileged_port_start";

/** The network and user namespaces that one sandbox at a time runs in, with their route and ports. */
export interface Network extends Namespaces, Pick<ContainerBackend, "route" | "listen"> {
  /** A descriptor of the user namespace with the shifted ids, if the sandbox has them. */
  shiftedUsers: number | undefined;
  /** Whether it works, and holds no socket, not even one in TIME_WAIT, that a later sandbox could notice. */
  isClean(): boolean;
  /** Removes a folder as the sandbox's root, who may remove every user's files. */
  removeFolder(path: string): Promise<void>;
  close(): Promise<void>;
}

/**
 * Setting up a network takes up to six programs, and a sandbox has no right to change it. So one that a sandbox has
 * left clean goes to the next.
 */
export class NetworkPool {
  readonly #support: MachineSupport;
  readonly #idle = new Map<Network, () => void>();

  constructor(support: MachineSupport) {
    this.#support = support;
  }

  async take(): Promise<Network> {
    for (const [network, keep] of this.#idle) {
      keep();
      this.#idle.delete(network);
      if (network.isClean()) return network;
      void network.close();
    }
    return openNetwork(this.#support);
  }

  /** Call it only once every process of the sandbox has ended. */
  giveBack(network: Network): void {
    const close = (): Promise<void> => {
      this.#idle.delete(network);
      return network.close();
    };
    this.#idle.set(network, closeWhenIdle(close));
  }
}

async function openNetwork({ bwrap, identity, slirp }: MachineSupport): Promise<Network> {
  const isShifted = identity.idOffset > 0;
  const shiftedUsers = isShifted ? await openUserNamespace() : undefined;
  const flags = ["--dev-bind", "/", "/", "--unshare-net", "--cap-add", "ALL"];
  // This shell holds the namespaces. It ends when its input closes, so it cannot outlive Holdout.
  const holder = start([...identity.asOwner, bwrap, ...flags, systemProgram("sh")], { env: {} });
  const result = whenEnded(holder);
  const ask = (script: string): Promise<unknown[] | Awaited<typeof result>> => {
    holder.stdin.write(`${script}\n`);
    return Promise.race([onceEmitted(holder.stdout, "data"), result]);
  };
  // With shifted ids, the sandbox's root has no rights over its network. As in Docker, any user may take a low port.
  const ready = await ask(`${isShifted ? `echo 0 >${LOW_PORTS}; ` : ""}echo $$`);
  if (!Array.isArray(ready)) {
    if (shiftedUsers !== undefined) closeSync(shiftedUsers);
    throw new Error(`bubblewrap did not start: ${ready.stderr}`);
  }

  const folder = openSync(`/proc/${Number(ready[0])}`, "r");
  const namespaces = namespacesOf(identity, (kind) => `/proc/${process.pid}/fd/${folder}/ns/${kind}`);
  const route: Route | null = slirp ? slirpRoute(slirp, namespaces) : null;
  let server: ExecServer | undefined;
  return {
    ...namespaces,
    shiftedUsers,
    route,
    listen(accept) {
      server ??= new ExecServer(
        (program) => [...namespaces.nsenter("net"), process.execPath, "--eval", program],
        {},
      );
      return server.listen(accept);
    },
    isClean: () => quietly(() => hasNoSockets(`/proc/self/fd/${folder}/net`)) ?? false,
    // A shell starts a program for a fraction of what it costs Node.
    removeFolder: async (path) => void (await ask(`${systemProgram("rm")} -rf -- ${shellQuote(path)}; echo`)),
    async close() {
      server?.dismiss();
      holder.stdin.end();
      await Promise.all([route?.(false), result]);
      closeLater([folder, ...(shiftedUsers === undefined ? [] : [shiftedUsers])]);
    },
  };
}

function hasNoSockets(net: string): boolean {
  const read = (name: string): string => readFileSync(`${net}/${name}`, "latin1");
  // A machine may have no IPv6.
  const counts = read("sockstat") + (quietly(() => read("sockstat6")) ?? "");
  return !/(inuse|tw) [1-9]/.test(counts) && !read("unix").includes(" @");
}

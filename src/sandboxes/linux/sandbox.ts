import { randomBytes } from "node:crypto";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Changes, Listener, PrivateView, Sandbox, Shell, Suspension } from "../../core/sandbox.ts";
import type { Env, Environment, Network } from "../../core/task.ts";
import type { ContainerBackend, Port } from "./backend.ts";
import { EgressProxy, type OwnPorts } from "./proxy.ts";
import { LinuxShell } from "./shell.ts";
import { diskBytesOf, StorageLimit } from "./storage.ts";
import { tool } from "./toolbox.ts";

const CLOSE_LIMIT_MS = 120_000;

/** A sandbox that has its environment's network and storage limit. If that cannot be set up, the backend is closed. */
export async function linuxSandbox(
  backend: ContainerBackend,
  { network, resources }: Environment,
): Promise<Sandbox> {
  const sandbox = new LinuxSandbox(backend, resources.storageMb);
  try {
    await sandbox.setNetwork(network);
    return sandbox;
  } catch (error) {
    await sandbox.close();
    throw error;
  }
}

class LinuxSandbox extends LinuxShell implements Sandbox {
  readonly workdir: string;
  readonly node = tool("node");
  readonly suspension: Suspension;
  readonly #backend: ContainerBackend;
  readonly #storage: StorageLimit;
  readonly #ownPorts: OwnPorts = new Map();
  readonly #listeners = new Set<Listener>();
  readonly #proxy = new EgressProxy(this.#ownPorts);
  readonly #networkEnv: { current: Env; lent?: Env };
  #proxyPort: Port | undefined;
  #policy = "";
  #lent: { proxy: EgressProxy; port: Port } | undefined;
  #closed: Promise<unknown> | undefined;

  constructor(backend: ContainerBackend, storageMb: number | undefined) {
    const networkEnv: { current: Env; lent?: Env } = { current: {} };
    super(backend.main, () => networkEnv.lent ?? networkEnv.current);
    this.#networkEnv = networkEnv;
    this.#backend = backend;
    this.workdir = backend.main.workdir;
    this.suspension = backend.suspension;
    const measure = async (): Promise<number> =>
      diskBytesOf((await backend.changes()).files) + (await this.unlinkedBytes().catch(() => 0));
    this.#storage = new StorageLimit({ disk: backend.disk, measure, stop: () => this.close() }, storageMb);
  }

  async changes(): Promise<Changes> {
    const changes = await this.#backend.changes();
    this.#storage.assertWithin(diskBytesOf(changes.files));
    return changes;
  }

  async selfInflictedFault(): Promise<string | null> {
    // A full disk may have broken it before the next measurement was due.
    if (!this.#closed) await this.changes().catch(() => {});
    return this.#storage.excess ?? this.#backend.selfInflictedFault();
  }

  takeDiskWasFull(): boolean {
    return this.#storage.takeWasFull();
  }

  async setNetwork(network: Network, watch = false): Promise<void> {
    this.#endLoan();
    const policy = JSON.stringify([network, watch && network.mode !== "public"]);
    if (policy === this.#policy && this.#proxyPort?.isOpen() !== false) return;
    const { route, sidecars } = this.#backend;
    const proxied =
      network.mode === "public"
        ? route === null
        : watch || (network.mode === "allowlist" && network.hosts.length > 0);
    this.#proxy.obey(network);
    await route?.(network.mode === "public", network.mode === "public" ? network.linkLocal : []);
    if (proxied && !this.#proxyPort?.isOpen())
      this.#proxyPort = await this.#backend.listen(this.#proxy.accept);
    this.#networkEnv.current =
      proxied && this.#proxyPort ? this.#proxy.env(this.#proxyPort.port, [...sidecars.keys()]) : {};
    this.#policy = policy;
  }

  /**
   * All processes share one route, which stays as it is. So new commands get the policy through a proxy with a
   * password.
   */
  async lendNetwork(network: Network): Promise<void> {
    this.#endLoan();
    if (JSON.stringify(network) === JSON.stringify(this.#proxy.network)) return;
    const proxy = new EgressProxy(this.#ownPorts, randomBytes(12).toString("hex"));
    proxy.obey(network);
    this.#lent = { proxy, port: await this.#backend.listen(proxy.accept) };
    this.#networkEnv.lent = proxy.env(this.#lent.port.port, [...this.#backend.sidecars.keys()]);
  }

  #endLoan(): void {
    this.#lent?.proxy.obey({ mode: "no-network" });
    this.#lent?.port.close();
    this.#lent = undefined;
    this.#networkEnv.lent = undefined;
  }

  takeBlockedHosts(): string[] {
    const hosts = [...this.#proxy.blocked];
    this.#proxy.blocked.clear();
    return hosts;
  }

  async listen(accept: (connection: Duplex) => void): Promise<Listener> {
    const { port, close } = await this.#backend.listen(accept);
    const listener = {
      port,
      close: () => {
        this.#ownPorts.delete(port);
        this.#listeners.delete(listener);
        close();
      },
    };
    this.#ownPorts.set(port, accept);
    this.#listeners.add(listener);
    return listener;
  }

  async openPrivateView(): Promise<PrivateView> {
    const { handle, close } = await this.#backend.enterPrivately();
    const shell = new LinuxShell(handle, () => this.#networkEnv.lent ?? this.#networkEnv.current);
    return Object.assign(shell, { close: () => shell.killAll().finally(close) });
  }

  sidecar(service: string): Shell {
    const handle = this.#backend.sidecars.get(service);
    if (!handle) throw new Error(`The task has no sidecar "${service}".`);
    return new LinuxShell(handle);
  }

  async close(): Promise<void> {
    this.#proxy.obey({ mode: "no-network" });
    for (const listener of [this.#proxyPort, ...this.#listeners]) listener?.close();
    this.#endLoan();
    this.#storage.close();
    this.#closed ??= Promise.race([
      this.#backend.close().catch(() => {}),
      sleep(CLOSE_LIMIT_MS, null, { ref: false }),
    ]);
    await this.#closed;
  }
}

import { constants } from "node:fs";
import type { Readable } from "node:stream";
import { type Child, canAccess, ended, start, which } from "../../machine/programs.ts";

export const SLIRP_NAMESERVER = "10.0.2.3";

/** slirp4netns gives a network namespace a route to the outside without sharing the host's ports. */
export function findSlirp(): string | undefined {
  return canAccess("/dev/net/tun", constants.R_OK | constants.W_OK) ? which("slirp4netns") : undefined;
}

/** Opens and cuts the route of the network namespace that `pid` is in. */
export function slirpRoute(program: string, pid: number): (open: boolean) => Promise<void> {
  let running: { child: Child; result: ReturnType<typeof ended> } | undefined;
  return async (open) => {
    if (open === (running !== undefined)) return;
    if (running) {
      const { child, result } = running;
      running = undefined;
      child.kill("SIGKILL");
      await result;
      return;
    }
    // It ends when descriptor 4 closes, so it cannot outlive Holdout.
    const flags = ["--configure", "--mtu=65520", "--disable-host-loopback", "--ready-fd=3", "--exit-fd=4"];
    const child = start([program, ...flags, String(pid), "tap0"], { descriptors: ["pipe", "pipe"] });
    running = { child, result: ended(child) };
    const ready = new Promise<null>((resolve) =>
      (child.stdio[3] as Readable).on("data", () => resolve(null)),
    );
    const failure = await Promise.race([ready, running.result]);
    if (failure) throw new Error(`Could not give the sandbox a network: ${failure.stderr}`);
  };
}

import { constants } from "node:fs";
import type { Readable } from "node:stream";
import { once } from "../../lib/memo.ts";
import { type Child, canAccess, run, SYSTEM_PATH, start, whenEnded, which } from "../../lib/os/programs.ts";
import type { Route } from "../linux/backend.ts";
import type { Namespaces } from "./namespaces.ts";

export const SLIRP_NAMESERVER = "10.0.2.3";

const SLIRP_GATEWAY = "10.0.2.2";

/** A cloud gives out the machine's own credentials at one of these addresses. */
const LINK_LOCAL = "169.254.0.0/16";

/** slirp4netns gives a network namespace a route to the outside without sharing the host's ports. `ip` limits that route. */
export interface Slirp {
  program: string;
  ip: string;
}

export function findSlirp(): Slirp | undefined {
  const [program, ip] = [which("slirp4netns"), which("ip", `${SYSTEM_PATH}:${process.env.PATH}`)];
  return program && ip && canAccess("/dev/net/tun", constants.R_OK | constants.W_OK)
    ? { program, ip }
    : undefined;
}

/** Opens and cuts the route of a sandbox's network namespace. No process inside may change its routes. */
export function slirpRoute({ program, ip }: Slirp, network: Namespaces): Route {
  let running: { child: Child; result: ReturnType<typeof whenEnded>; allowed: string } | undefined;
  const setRoutes = (routes: string[]): Promise<unknown> =>
    run("set the sandbox's routes", [...network.nsenter("net"), ip, "-batch", "-"], {
      stdin: routes.map((route) => `route replace ${route}\n`).join(""),
    });
  const denyLinkLocal = once(() => setRoutes([`prohibit ${LINK_LOCAL} metric 100`]), "forget failures");
  return async (open, linkLocal = []) => {
    const allowed = linkLocal.join();
    if (open ? running?.allowed === allowed : !running) return;
    if (running) {
      const { child, result } = running;
      running = undefined;
      // Its device goes with it, and so do the routes that lead there.
      child.kill("SIGKILL");
      await result;
    }
    if (!open) return;
    await denyLinkLocal();
    // It ends when descriptor 4 closes, so it cannot outlive Holdout.
    const flags = ["--configure", "--mtu=65520", "--disable-host-loopback", "--ready-fd=3", "--exit-fd=4"];
    const users = network.hasUserNamespace ? [`--userns-path=${network.namespace("user")}`] : [];
    const child = start(
      [program, ...flags, ...users, "--netns-type=path", network.namespace("net"), "tap0"],
      {
        descriptors: ["pipe", "pipe"],
      },
    );
    const started = { child, result: whenEnded(child), allowed };
    running = started;
    // The network outlasts its sandbox, so the next one must not count on a route that has died.
    started.result.then(() => {
      if (running === started) running = undefined;
    });
    const ready = new Promise<null>((resolve) =>
      (child.stdio[3] as Readable).on("data", () => resolve(null)),
    );
    const failure = await Promise.race([ready, started.result]);
    if (failure) throw new Error(`Could not give the sandbox a network: ${failure.stderr}`);
    if (allowed) await setRoutes(linkLocal.map((range) => `${range} via ${SLIRP_GATEWAY}`));
  };
}

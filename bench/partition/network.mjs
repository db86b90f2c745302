import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, openSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { folder, run } from "../measure.mjs";

/** The folder that holds every machine's disk. On a machine, its own disk covers it. */
export const DISK = dirname(folder());

const DELAY = fileURLToPath(new URL("delay.py", import.meta.url));

/** A machine sees no other's disk, and can write nowhere else. */
const ENTER = `hostname "$1" && mount --bind "$2" ${DISK} && mount -t tmpfs none /dev/shm &&
  mount -o remount,bind,ro / && cd ${DISK} && shift 2 && exec "$@"`;

function ip(namespace, ...commands) {
  execFileSync("ip", ["-n", namespace, "-batch", "-"], { input: commands.join("\n") });
}

/**
 * Machines in network and mount namespaces of their own, each with a veth pair to a router that delays every packet.
 * The router is a namespace too, so the host's network is not changed.
 */
export class Network {
  #namespaces = [];
  #children = [];
  #router;

  static async with(delayMs, work) {
    const network = new Network();
    const leave = () => process.exit(1);
    process.on("SIGINT", leave).on("SIGTERM", leave).prependListener("exit", network.#remove);
    try {
      await network.#startRouter(delayMs);
      return await work(network);
    } finally {
      process.off("SIGINT", leave).off("SIGTERM", leave).off("exit", network.#remove);
      network.#remove();
    }
  }

  add(name) {
    const subnet = `10.99.${this.#namespaces.length}`;
    const namespace = this.#addNamespace(name);
    ip(
      this.#router,
      `link add name ${name} type veth peer name eth0 netns ${namespace}`,
      `address add ${subnet}.1/24 dev ${name}`,
      `link set dev ${name} up`,
      `rule add iif ${name} lookup 100 priority 100`,
    );
    ip(
      namespace,
      `address add ${subnet}.2/24 dev eth0`,
      "link set eth0 up",
      `route add default via ${subnet}.1`,
    );

    const disk = folder();
    mkdirSync(join(disk, "tmp"));
    for (const path of [disk, join(disk, "tmp")]) chmodSync(path, 0o777);
    const enter = [
      ...["nsenter", `--net=/run/netns/${namespace}`, "unshare", "--mount", "--uts", "--ipc"],
      ...["sh", "-c", ENTER, "sh", name, disk],
    ];
    const env = { PATH: process.env.PATH, HOME: DISK, TMPDIR: `${DISK}/tmp` };
    const log = join(disk, "errors.log");
    return {
      ...{ name, address: `${subnet}.2`, disk, env, log },
      run: (argv) => run([...enter, ...argv], { env }),
      start: (argv, stdout = "ignore") => this.#start([...enter, ...argv], env, stdout, openSync(log, "a")),
    };
  }

  /** Drops every packet between the two groups, with no word to either. Returns how to end that. */
  cut(some, others) {
    const rules = some
      .flatMap(({ address: one }) =>
        others.flatMap(({ address }) => [
          [one, address],
          [address, one],
        ]),
      )
      .map(([from, to]) => `from ${from} to ${to} blackhole priority 10`);
    ip(this.#router, ...rules.map((rule) => `rule add ${rule}`));
    return () => ip(this.#router, ...rules.map((rule) => `rule del ${rule}`));
  }

  async #startRouter(delayMs) {
    this.#router = this.#addNamespace("router");
    const inside = ["nsenter", `--net=/run/netns/${this.#router}`];
    const settings = ["ip_forward=1", "conf.all.rp_filter=0", "conf.default.rp_filter=0"];
    await run([...inside, "sysctl", ...settings.map((each) => `net.ipv4.${each}`)]);
    const relay = this.#start(
      [...inside, "python3", DELAY, "delay", delayMs],
      process.env,
      "pipe",
      "inherit",
    );
    await once(relay.stdout, "readable");
    ip(this.#router, "link set dev delay up txqueuelen 10000", "route add default dev delay table 100");
  }

  #addNamespace(name) {
    const namespace = `holdout-${process.pid}-${name}`;
    execFileSync("ip", ["netns", "add", namespace]);
    this.#namespaces.push(namespace);
    ip(namespace, "link set lo up");
    return namespace;
  }

  #start([program, ...args], env, stdout, stderr) {
    const child = spawn(program, args, { env, stdio: ["ignore", stdout, stderr] });
    this.#children.push(child);
    return child;
  }

  #remove = () => {
    for (const child of this.#children) child.kill("SIGKILL");
    for (const namespace of this.#namespaces) execFileSync("ip", ["netns", "delete", namespace]);
  };
}

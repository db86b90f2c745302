import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { folder } from "./files.ts";
import { holdout, until } from "./holdout.ts";
import { works } from "./needs.ts";

export const HAS_CLUSTER = works("command -v temporal && command -v weed");

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

async function kill(child) {
  if (child.exitCode === null && child.signalCode === null)
    await (child.kill("SIGKILL") && once(child, "exit"));
}

/** A real server, with its state in a file so that it can be killed and started again, or else in memory. */
export async function startTemporal({ inMemory = false, flags = [] } = {}) {
  const [[port], home] = [await freePorts(1), folder()];
  const address = `127.0.0.1:${port}`;
  const storage = inMemory ? [] : ["--db-filename", join(home, "temporal.db")];
  let child = null;
  const start = async () => {
    const args = [
      "server",
      "start-dev",
      "--headless",
      "--ip",
      "127.0.0.1",
      "--port",
      String(port),
      ...storage,
    ];
    child = spawn("temporal", [...args, ...flags], {
      stdio: "ignore",
      env: { PATH: process.env.PATH, HOME: home },
    });
    await until(() => works(`temporal operator namespace describe -n default --address ${address}`));
  };
  await start();
  return { address, env: { TEMPORAL_ADDRESS: address }, start, kill: () => kill(child) };
}

/** SeaweedFS, with one bucket and a key that it checks. */
export async function startS3() {
  const names = ["master", "volume", "filer", "s3"].flatMap((name) => [`${name}.port`, `${name}.port.grpc`]);
  const ports = await freePorts(names.length);
  const keys = { AWS_ACCESS_KEY_ID: "dummy-access-key", AWS_SECRET_ACCESS_KEY: "dummy-secret-key" };
  const home = folder();
  const flags = [
    "-ip=127.0.0.1",
    "-ip.bind=127.0.0.1",
    `-dir=${home}`,
    "-s3",
    "-s3.port.iceberg=0",
    "-master.telemetry=false",
    "-master.volumeSizeLimitMB=256",
    "-volume.max=20",
    "-master.raftHashicorp",
    ...names.map((name, index) => `-${name}=${ports[index]}`),
  ];
  const child = spawn("weed", ["server", ...flags], {
    stdio: "ignore",
    cwd: home,
    env: { PATH: process.env.PATH, ...keys },
  });
  const endpoint = `http://127.0.0.1:${ports[names.indexOf("s3.port")]}`;
  const { S3Client, CreateBucketCommand, ListObjectsV2Command, PutObjectCommand, DeleteObjectCommand } =
    await import("@aws-sdk/client-s3");
  const credentials = { accessKeyId: keys.AWS_ACCESS_KEY_ID, secretAccessKey: keys.AWS_SECRET_ACCESS_KEY };
  const client = new S3Client({
    endpoint,
    credentials,
    region: "us-east-1",
    forcePathStyle: true,
    maxAttempts: 1,
  });
  const succeeds = (command) =>
    client.send(command).then(
      () => true,
      () => false,
    );
  const probe = { Bucket: "runs", Key: "probe" };
  await until(() => succeeds(new CreateBucketCommand({ Bucket: "runs" })));
  await until(() => succeeds(new PutObjectCommand({ ...probe, Body: "x".repeat(100_000) })));
  await client.send(new DeleteObjectCommand(probe));
  const keysLeft = async () =>
    (await client.send(new ListObjectsV2Command({ Bucket: "runs" }))).Contents ?? [];
  return { env: { ...keys, AWS_ENDPOINT_URL: endpoint }, keysLeft, kill: () => kill(child) };
}

/** Relays to Temporal and the storage, with the variables that lead through them. A cut ends every connection. */
export async function startRelays({ TEMPORAL_ADDRESS, AWS_ENDPOINT_URL }) {
  const sockets = new Set();
  let isCut = false;
  const relayTo = async (address) => {
    const server = createServer((near) => {
      if (isCut) return near.destroy();
      sockets.add(near);
      pipeline(near, connect(Number(address.split(":").at(-1)), "127.0.0.1"), near, () => {});
    });
    await once(server.listen(0, "127.0.0.1").unref(), "listening");
    return address.replace(/\d+$/, server.address().port);
  };
  const cut = () => {
    isCut = true;
    for (const socket of sockets) socket.destroy();
    return () => {
      isCut = false;
    };
  };
  const [temporal, storage] = await Promise.all([TEMPORAL_ADDRESS, AWS_ENDPOINT_URL].map(relayTo));
  return { env: { TEMPORAL_ADDRESS: temporal, AWS_ENDPOINT_URL: storage }, cut };
}

/**
 * A worker with a home and a cache of its own, once it is ready. With `hidden`, it has a mount namespace in which
 * those folders are empty.
 */
export async function startWorker(env, { flags = [], hidden = [] } = {}) {
  const hide = `for place in ${hidden.join(" ")}; do mount -t tmpfs none $place || exit; done; exec "$@"`;
  const prefix = hidden.length > 0 ? ["unshare", "--mount", "sh", "-c", hide, "sh"] : [];
  const running = holdout(["worker", "--json", ...flags], {
    prefix,
    env: { HOLDOUT_CACHE: join(folder(), "cache"), ...env },
  });
  let said = "";
  running.child.stderr.on("data", (text) => {
    said += text;
  });
  const ready = once(running.child.stdout, "data").then(() => null);
  const failure = await Promise.race([ready, running]);
  if (failure) throw new Error(failure.stderr);
  return { child: running.child, ended: () => running, said: () => said, kill: () => kill(running.child) };
}

import { once } from "node:events";
import { copyFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { folder, run } from "../measure.mjs";
import { until } from "../processes.mjs";
import { DISK } from "./network.mjs";

const [CA, CERT, KEY] = ["ca.pem", "cert.pem", "key.pem"].map((name) => join(DISK, name));
const MODEL = fileURLToPath(new URL("model.mjs", import.meta.url));
const AWS_KEYS = { AWS_ACCESS_KEY_ID: "dummy-access-key", AWS_SECRET_ACCESS_KEY: "dummy-secret-key" };

function untilWorks(machine, argv) {
  return until(() =>
    machine.run(argv).then(
      () => true,
      () => false,
    ),
  );
}

/** Gives each machine a certificate of its own, from one new authority that they all trust. */
export async function issueCertificates(machines) {
  const [ca, caKey] = ["ca.pem", "ca-key.pem"].map((name) => join(folder(), name));
  const issue = (name, cert, key, ...more) =>
    run([
      ...["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"],
      ...["-days", "2", "-subj", `/CN=${name}`, "-out", cert, "-keyout", key, ...more],
    ]);
  await issue("authority", ca, caKey);
  for (const { name, address, disk, env } of machines) {
    const extensions = [`subjectAltName=IP:${address},DNS:${name}`, "basicConstraints=CA:FALSE"];
    const signed = ["-CA", ca, "-CAkey", caKey, ...extensions.flatMap((each) => ["-addext", each])];
    await issue(name, join(disk, "cert.pem"), join(disk, "key.pem"), ...signed);
    copyFileSync(ca, join(disk, "ca.pem"));
    env.NODE_EXTRA_CA_CERTS = CA;
  }
}

async function startPostgres(machine) {
  const bin = `/usr/lib/postgresql/${readdirSync("/usr/lib/postgresql").at(-1)}/bin`;
  const asUser = ["setpriv", "--reuid", "postgres", "--regid", "postgres", "--clear-groups"];
  await machine.run([...asUser, `${bin}/initdb`, "--no-sync", "--auth", "trust", "data"]);
  machine.start([...asUser, `${bin}/postgres`, "-D", "data", "-k", ""]);
  await untilWorks(machine, [`${bin}/pg_isready`, "-h", "127.0.0.1"]);
  for (const name of ["temporal", "visibility"]) {
    const tool = [
      "temporal-sql-tool",
      "--plugin",
      "postgres12",
      "-p",
      "5432",
      "-u",
      "postgres",
      "--db",
      name,
    ];
    await machine.run([...tool, "create-database"]);
    await machine.run([...tool, "setup-schema", "-v", "0.0"]);
    await machine.run([...tool, "update-schema", "--schema-name", `postgresql/v12/${name}`]);
  }
}

function temporalConfig({ name, address }) {
  const database = (databaseName) => ({
    sql: {
      databaseName,
      pluginName: "postgres12",
      connectAddr: "127.0.0.1:5432",
      connectProtocol: "tcp",
      user: "postgres",
      maxConns: 20,
      maxIdleConns: 20,
    },
  });
  const service = (grpcPort) => ({ rpc: { grpcPort, membershipPort: grpcPort - 300, bindOnIP: address } });
  const own = { certFile: CERT, keyFile: KEY };
  const tls = {
    server: { ...own, requireClientAuth: true, clientCaFiles: [CA] },
    client: { serverName: name, rootCaFiles: [CA] },
  };
  return {
    log: { level: "error" },
    persistence: {
      ...{ defaultStore: "temporal", visibilityStore: "visibility", numHistoryShards: 4 },
      datastores: { temporal: database("temporal"), visibility: database("visibility") },
    },
    global: { membership: { broadcastAddress: address }, tls: { internode: tls, frontend: tls } },
    services: {
      frontend: service(7233),
      history: service(7234),
      matching: service(7235),
      worker: service(7239),
    },
    clusterMetadata: {
      ...{ failoverVersionIncrement: 10, masterClusterName: "only", currentClusterName: "only" },
      clusterInformation: {
        only: { enabled: true, initialFailoverVersion: 1, rpcAddress: `${address}:7233` },
      },
    },
  };
}

/** Temporal's own server on PostgreSQL, which asks each client for a certificate. Resolves to the clients' variables. */
export async function startTemporal(machine) {
  await startPostgres(machine);
  writeFileSync(join(machine.disk, "temporal.yaml"), JSON.stringify(temporalConfig(machine), null, 2));
  machine.start(["temporal-server", "--config-file", "temporal.yaml", "--allow-no-auth", "start"]);
  const address = `${machine.address}:7233`;
  const flags = [
    "-n",
    "default",
    "--address",
    address,
    "--tls-ca-path",
    CA,
    "--tls-cert-path",
    CERT,
    "--tls-key-path",
    KEY,
  ];
  await untilWorks(machine, ["temporal", "operator", "namespace", "create", ...flags]);
  await untilWorks(machine, ["temporal", "workflow", "count", ...flags]);
  return {
    TEMPORAL_ADDRESS: address,
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: CA,
    TEMPORAL_TLS_CLIENT_CERT_PATH: CERT,
    TEMPORAL_TLS_CLIENT_KEY_PATH: KEY,
  };
}

/** SeaweedFS, with the bucket `runs`. */
export async function startStorage(machine) {
  Object.assign(machine.env, AWS_KEYS);
  machine.start([
    // It puts its sockets in /tmp, whatever TMPDIR says.
    ...["sh", "-c", 'mount --bind tmp /tmp && HOME=/tmp TMPDIR=/tmp exec "$@"', "sh"],
    ...["weed", "server", "-dir=/tmp", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"],
    ...["-master.volumeSizeLimitMB=256", "-volume.max=20", "-master.raftHashicorp", "-s3.port.iceberg=0"],
    ...["-s3", "-s3.ip.bind=0.0.0.0", "-s3.cert.file=cert.pem", "-s3.key.file=key.pem"],
  ]);
  const endpoint = `https://${machine.address}:8333`;
  const curl = [
    "curl",
    "-sf",
    "--cacert",
    CA,
    "--aws-sigv4",
    "aws:amz:us-east-1:s3",
    "-u",
    Object.values(AWS_KEYS).join(":"),
  ];
  await untilWorks(machine, [...curl, "-X", "PUT", `${endpoint}/runs`]);
  const keysLeft = async () =>
    (await machine.run([...curl, `${endpoint}/runs`])).match(/(?<=<Key>)[^<]+/g) ?? [];
  return { env: { ...AWS_KEYS, AWS_ENDPOINT_URL: endpoint }, keysLeft };
}

/** `calls` has each request that the model has had, with its time and the key that it came with. */
export async function startModel(machine) {
  const lines = createInterface(machine.start([process.execPath, MODEL, CERT, KEY], "pipe").stdout);
  await once(lines, "line");
  const calls = [];
  lines.on("line", (line) => calls.push(JSON.parse(line)));
  return { env: { OPENAI_BASE_URL: `https://${machine.address}/v1` }, calls };
}

import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, it, onTestFinished, vi } from "vitest";
import { SILENT } from "../../src/core/logger.ts";
import { StorageFailure } from "../../src/engine/cluster/blob-store.ts";
import { retrying } from "../../src/engine/cluster/retrying-blob-store.ts";
import { S3BlobStore } from "../../src/engine/cluster/s3-blob-store.ts";
import { folder } from "../support/files.ts";

const DENIED = "<Code>AccessDenied</Code><Message>Access Denied</Message>";

/** A bucket that refuses every part of an upload, and every key of a deletion. */
const ANSWERS = [
  [
    /^POST .*\?uploads/,
    200,
    "<InitiateMultipartUploadResult><UploadId>u1</UploadId></InitiateMultipartUploadResult>",
  ],
  [/^PUT /, 403, `<Error>${DENIED}</Error>`],
  [/^GET /, 200, "<ListBucketResult><Contents><Key>job/a</Key></Contents></ListBucketResult>"],
  [/^POST .*\?delete/, 200, `<DeleteResult><Error><Key>job/a</Key>${DENIED}</Error></DeleteResult>`],
  [/^DELETE /, 204, ""],
];

async function storeOn(handle) {
  const server = createServer((request, response) => buffer(request).then(() => handle(request, response)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  vi.stubEnv("AWS_ENDPOINT_URL", `http://127.0.0.1:${server.address().port}`);
  for (const name of ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]) vi.stubEnv(name, "dummy");
  return new S3BlobStore("s3://runs/job");
}

it("aborts an upload whose part fails, and reports a key that a bucket would not delete", async () => {
  const asked = [];
  const store = await storeOn((request, response) => {
    asked.push(`${request.method} ${request.url}`);
    const [, status, body] = ANSWERS.find(([pattern]) => pattern.test(asked.at(-1)));
    response.writeHead(status).end(body);
  });

  const file = join(folder({ large: Buffer.alloc(17 * 2 ** 20) }), "large");
  await expect(store.put("large", { file })).rejects.toThrow("Access Denied");
  expect(asked.at(-1)).toMatch(/^DELETE \/runs\/job\/large\?.*uploadId=u1/);
  await expect(store.clear("j")).rejects.toThrow("job/a cannot be deleted: Access Denied");
});

it.for([
  ["drops connections", (response) => response.destroy()],
  ["answers 503", (response) => response.writeHead(503).end()],
])(
  "has a worker wait for a bucket that %s more often than the SDK tries, and not for one that refuses it",
  async ([, fail]) => {
    let failures = 9;
    const store = await storeOn(({ url }, response) => {
      if (url.includes("denied")) return response.writeHead(403).end(`<Error>${DENIED}</Error>`);
      return failures-- > 0 ? fail(response) : response.end();
    });
    await retrying(store, SILENT).put("key", Buffer.from("text"));
    expect(failures).toBe(-1);
    await expect(retrying(store, SILENT).put("denied", Buffer.from("text"))).rejects.toThrow("Access Denied");
  },
);

it("takes a download that breaks off for a failure of the storage", async () => {
  const store = await storeOn((_request, response) =>
    response.writeHead(200, { "content-length": 100 }).write("half", () => response.socket.end()),
  );
  await expect(buffer(await store.get("key"))).rejects.toThrow(StorageFailure);
});

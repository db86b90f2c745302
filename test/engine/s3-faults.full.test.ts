import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, it, onTestFinished, vi } from "vitest";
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

it("aborts an upload whose part fails, and reports a key that a bucket would not delete", async () => {
  const asked = [];
  const server = createServer(async (request, response) => {
    await buffer(request);
    asked.push(`${request.method} ${request.url}`);
    const [, status, body] = ANSWERS.find(([pattern]) => pattern.test(asked.at(-1)));
    response.writeHead(status).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  vi.stubEnv("AWS_ENDPOINT_URL", `http://127.0.0.1:${server.address().port}`);
  for (const name of ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]) vi.stubEnv(name, "dummy");
  const store = new S3BlobStore("s3://runs/job");

  const file = join(folder({ large: Buffer.alloc(17 * 2 ** 20) }), "large");
  await expect(store.put("large", { file })).rejects.toThrow("Access Denied");
  expect(asked.at(-1)).toMatch(/^DELETE \/runs\/job\/large\?.*uploadId=u1/);
  await expect(store.clear()).rejects.toThrow("job/a cannot be deleted: Access Denied");
});

import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { parseJson } from "../../lib/parse/json.ts";
import { tooLarge } from "./bundle.ts";

/** The answer to a request that is at fault. */
export class BadRequest extends Error {
  readonly status: ContentfulStatusCode;

  constructor(status: ContentfulStatusCode, message: string) {
    super(message);
    this.status = status;
  }
}

/** A request's JSON. The limit holds for what arrives, and again for what that unpacks to. */
export async function readUpload(request: Request, limit: number): Promise<unknown> {
  const encoding = request.headers.get("content-encoding")?.toLowerCase() ?? "identity";
  if (!["gzip", "identity"].includes(encoding))
    throw new BadRequest(415, "the body has an unknown Content-Encoding. Send it plain, or with gzip.");
  const body = await readBody(request, limit);
  if (!body) throw new BadRequest(413, tooLarge(limit));
  const json = parseJson(String(encoding === "gzip" ? await unpack(body, limit) : body).trim());
  if (json === undefined) throw new BadRequest(400, 'the body is not JSON. Send runs with "holdout push".');
  return json;
}

/** `undefined` for a body over the limit, of which no more is read. */
export async function readBody({ headers, body }: Request, limit: number): Promise<Buffer | undefined> {
  if (Number(headers.get("content-length")) > limit) return undefined;
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    // To cancel would close the connection before the refusal is sent.
    for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
      size += chunk.length;
      if (size > limit) return undefined;
      chunks.push(chunk);
    }
  } catch {
    throw new BadRequest(400, "the body was cut short. Send it again.");
  }
  return Buffer.concat(chunks);
}

async function unpack(body: Buffer, limit: number): Promise<Buffer> {
  try {
    return await promisify(gunzip)(body, { maxOutputLength: limit });
  } catch (error) {
    if (error instanceof RangeError) throw new BadRequest(413, tooLarge(limit));
    throw new BadRequest(400, "the body is not whole gzip. Send it again.");
  }
}

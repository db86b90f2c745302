import { Readable } from "node:stream";
import type { ReadableStream } from "node:stream/web";
import { messageOf } from "../../core/errors.ts";
import { once as lazily } from "../../lib/memo.ts";
import { gather } from "../../lib/streams.ts";
import type { Answer } from "../routes.ts";
import { type Cloud, messagesRequest, missingPackage, refusal } from "./cloud.ts";

/** The gateway keeps the time, so the SDK gets the longest limit that a timer takes. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

/** Claude on Amazon Bedrock. Anthropic's SDK signs each request, and turns Amazon's streams back into events. */
export const bedrock: Cloud = ({ address, key, read }) => {
  const awsRegion = read("AWS_REGION", "AWS_DEFAULT_REGION");
  if (!awsRegion || !/^[a-z0-9-]+$/.test(awsRegion))
    return "AWS_REGION must name the region of your models. Export it, as in us-east-1.";
  const missing = missingPackage("@anthropic-ai/bedrock-sdk", "Amazon Bedrock");
  if (missing) return missing;
  const url = address ?? `https://bedrock-runtime.${awsRegion}.amazonaws.com`;
  const client = lazily(async () => {
    const { AnthropicBedrock } = await import("@anthropic-ai/bedrock-sdk");
    return new AnthropicBedrock({
      awsRegion,
      baseURL: url,
      apiKey: key,
      maxRetries: 0,
      timeout: NO_TIMEOUT_MS,
    });
  });

  return {
    url,
    credentials: {},
    async relay(request, send) {
      const message = messagesRequest(request, "bedrock-2023-05-31");
      if (!message) return refusal(404, "Amazon Bedrock has no such call.");
      const { signal } = request;
      // The SDK would wrap a refusal or a lost connection in an error of its own.
      let sent: Promise<Answer> | undefined;
      const fetch = async (signedUrl: unknown, { headers, body }: RequestInit = {}): Promise<Response> => {
        const signed = { headers: Object.fromEntries(new Headers(headers)), body: Buffer.from(String(body)) };
        sent = send({ ...request, ...signed, url: String(signedUrl) }).then(async (answer) =>
          answer.status < 300 ? answer : { ...answer, body: [await gather(answer.body)] },
        );
        const answer = await sent;
        const stream = Readable.toWeb(Readable.from(answer.body)) as unknown as Response["body"];
        return new Response(stream, {
          status: answer.status,
          headers: { "content-type": answer.headers["content-type"] ?? "" },
        });
      };
      try {
        const path = message.isCount ? "/v1/messages/count_tokens" : "/v1/messages";
        const { status, headers, body } = await (await client())
          .withOptions({ fetch })
          .post(path, { body: message.fields, headers: message.headers, signal })
          .asResponse();
        return {
          status,
          headers: Object.fromEntries(headers),
          body: Readable.fromWeb(body as ReadableStream),
        };
      } catch (error) {
        signal.throwIfAborted();
        return sent ?? refusal(401, messageOf((error as Error).cause ?? error));
      }
    },
  };
};

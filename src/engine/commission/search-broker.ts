import { randomBytes } from "node:crypto";
import { createServer, type IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { messageOf } from "../../core/errors.ts";
import type { SessionEnd } from "../../core/model.ts";
import type { Search, SearchQuery } from "../../core/search.ts";
import { parseJson } from "../../lib/parse/json.ts";
import { gather } from "../../lib/streams.ts";

const KINDS = ["search", "news", "images", "videos", "scholar", "places"];
const LARGEST_REQUEST = 2 ** 16;
const USAGE = `POST {"query": TEXT, "page": 1, "search_type": KIND}, where KIND is ${KINDS.join(", ")}.`;

export interface SearchBroker {
  accept(connection: Duplex): void;
  url(port: number): string;
  /** `stop` is the search limit, if it was reached, or else the error of the last search. */
  account(): { searches: number; stop: SessionEnd | null };
  close(): void;
}

/** Passes on at most `most` searches. The client names a query, and never an address or a key. */
export function openSearchBroker(search: Search, most: number): SearchBroker {
  // Keeps other programs out where the port is on a shared loopback.
  const root = `/${randomBytes(12).toString("hex")}`;
  const closed = new AbortController();
  const connections: Duplex[] = [];
  let searches = 0;
  let cap: SessionEnd | null = null;
  let fault: SessionEnd | null = null;

  const refusal = (status: number, error: string): [number, string] => [status, JSON.stringify({ error })];
  const answer = async (request: IncomingMessage): Promise<[status: number, body: string]> => {
    if (!request.url?.startsWith(root)) return refusal(404, "This is not the search address.");
    const query = queryOf(String(await gather(request, LARGEST_REQUEST)));
    if (!query) return refusal(400, USAGE);
    if (searches >= most) {
      cap = { kind: "cap", message: `It used up its ${most} searches.` };
      return refusal(429, cap.message);
    }
    searches += 1;
    try {
      const found = await search(query, closed.signal);
      fault = null;
      return [200, found];
    } catch (error) {
      searches -= 1;
      fault = { kind: "fault", message: `The search provider failed: ${messageOf(error)}` };
      return refusal(502, "The search provider failed.");
    }
  };
  const server = createServer((request, response) =>
    answer(request).then(
      ([status, body]) => response.writeHead(status, { "content-type": "application/json" }).end(body),
      () => response.destroy(),
    ),
  );

  return {
    accept(connection) {
      connections.push(connection);
      server.emit("connection", connection);
    },
    url: (port) => `http://127.0.0.1:${port}${root}/search`,
    account: () => ({ searches, stop: cap ?? fault }),
    close() {
      closed.abort();
      for (const connection of connections) connection.destroy();
    },
  };
}

function queryOf(body: string): SearchQuery | undefined {
  const fields = (parseJson(body) ?? {}) as Record<string, unknown>;
  const { query = fields.q, page = 1, search_type: asked = "search" } = fields;
  const kind = KINDS.find((known) => known === (asked === "web" ? "search" : asked));
  const isSound = typeof query === "string" && query.trim() !== "" && Number.isInteger(page);
  return kind && isSound ? { kind, query, page: Number(page) } : undefined;
}

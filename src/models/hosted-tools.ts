import { parseJson } from "../lib/parse/json.ts";

/** The types of tool with which a provider reaches the web for its client. */
const WEB_TOOL = /^(web_|mcp|x_search|browser_|openrouter:)/;

/** The same for Google, which names a tool by its key, and the fields that turn on a search for a whole request. */
const WEB_FIELD =
  /^(google_?search.*|url_?context|mcp_?servers|web_search_options|search_parameters|enable_search|plugins)$/i;

/** The fields in which a message names a document or an image for the provider to fetch. */
const FETCHED = /^(file_url|image_url|file_?uri)$/i;

type Fields = Record<string, unknown>;

/** What may go upstream from a client with no public network, or the address that it asks the provider to fetch. */
export function keepOffline(body: Buffer): { body: Buffer } | { address: string } {
  const request = parseJson(body.toString());
  if (!isObject(request)) return { body };
  const address = addressToFetch(request);
  return address ? { address } : { body: withoutWebTools(request, body) };
}

/** A request without the provider's own web tools, which would pass a task's network policy. Others stay as they are. */
function withoutWebTools(request: Fields, body: Buffer): Buffer {
  const kept = withoutWebFields(request);
  if (Array.isArray(kept.tools)) {
    const tools = kept.tools
      .filter((tool) => !WEB_TOOL.test(String(tool?.type)))
      .map((tool) => (isObject(tool) ? withoutWebFields(tool) : tool))
      .filter((tool) => !isObject(tool) || Object.keys(tool).length > 0);
    kept.tools = tools.length > 0 || kept.tools.length === 0 ? tools : undefined;
  }
  if (typeof kept.model === "string") kept.model = kept.model.replace(/:online$/, "");
  const text = JSON.stringify(kept);
  return text === JSON.stringify(request) ? body : Buffer.from(text);
}

/** The first address that a request's messages ask the provider to fetch. */
function addressToFetch({ messages, input, contents }: Fields): string | undefined {
  // A set's loop also visits what is added meanwhile.
  const parts = new Set([messages, input, contents].flat().filter(isObject));
  for (const part of parts) {
    for (const [key, value] of Object.entries(part)) {
      const address = isObject(value) ? value.url : value;
      if ((FETCHED.test(key) || (key === "source" && isObject(value))) && /^https?:/i.test(String(address)))
        return String(address);
      // A tool's arguments may hold any address.
      if (/^(content|parts|output|source|file_?data)$/i.test(key))
        for (const child of [value].flat().filter(isObject)) parts.add(child);
    }
  }
  return undefined;
}

function withoutWebFields(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !WEB_FIELD.test(key)));
}

function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

import type { Wire } from "../core/model.ts";
import { isObject, parseJson } from "../lib/parse/json.ts";

/** The types of tool that the client runs itself. Providers keep adding their own, so any other is taken for one. */
const CLIENT_TOOL =
  /^(function|custom|namespace|local_shell|apply_patch|programmatic_tool_calling|(computer|tool_search).*|(bash|text_editor|memory|wait)_\d+)$/;

/** The same for Google, which names a tool by its key. */
const GOOGLE_CLIENT_TOOL = /^(function_?declarations|computer_?use)$/i;

/** The fields that turn on a search or a remote server for a whole request. */
const WEB_FIELD = /^(mcp_?servers|web_search_options|search_parameters|enable_search|plugins|preset)$/i;

/** The fields with which Anthropic and OpenRouter hand a request to another model. */
const FALLBACK_FIELD = /^(fallbacks|models)$/;

/** The fields in which a message names a document or an image for the provider to fetch. */
const FETCHED = /^(file_url|image_url|video_url|file_?uri|file_data)$/i;

type Fields = Record<string, unknown>;

export interface Screening {
  /** The client has no public network. */
  offline?: boolean;
  /** The provider may not bring in another model. */
  oneModel: boolean;
}

/** What may go upstream, or why nothing may. `blocked` names what the client asked for and does not get. */
export type Screened = ({ body: Buffer } | { refusal: string }) & { blocked: string[] };

/** Takes out of a request what would have its provider pass the task's network policy, or use another model. */
export function screenRequest(wire: Wire, body: Buffer, { offline, oneModel }: Screening): Screened {
  if (body.length === 0 || !(offline || oneModel)) return { body, blocked: [] };
  const request = parseJson(body.toString());
  // A provider may read what cannot be read here, such as a compressed body.
  if (!isObject(request))
    return { refusal: "The request must be a JSON object, and not compressed.", blocked: [] };
  const address = offline && addressToFetch(request);
  if (address)
    return {
      refusal: `This task has no public network, so the provider may not fetch ${address}.`,
      blocked: [address],
    };

  const blocked: string[] = [];
  const dropFields = (fields: Fields, isBlocked: (key: string) => boolean): void => {
    for (const key of Object.keys(fields).filter((each) => fields[each] && isBlocked(each))) {
      if (JSON.stringify(fields[key]) !== "[]") blocked.push(key);
      delete fields[key];
    }
  };
  const dropTools = (holder: Fields): void => {
    if (!holder.tools) return;
    const tools = [holder.tools].flat().filter(isObject);
    const kept = tools.filter((tool) => {
      if (wire === "google") {
        dropFields(tool, (key) => Boolean(offline) && !GOOGLE_CLIENT_TOOL.test(key));
        return Object.keys(tool).length > 0;
      }
      const isBlocked = (offline && !runsAtClient(tool)) || (oneModel && /advisor/.test(String(tool.type)));
      if (isBlocked) blocked.push(String(tool.type));
      else dropTools(tool);
      return !isBlocked;
    });
    if (kept.length === tools.length) return;
    holder.tools = kept.length > 0 ? kept : undefined;
    // A provider refuses a choice of a tool that is not there.
    if (kept.length === 0 || isObject(holder.tool_choice)) holder.tool_choice = undefined;
  };

  dropFields(request, (key) =>
    Boolean((offline && WEB_FIELD.test(key)) || (oneModel && FALLBACK_FIELD.test(key))),
  );
  // An item of a conversation can add tools too.
  for (const holder of [request, request.input, request.messages].flat().filter(isObject)) dropTools(holder);
  if (offline && typeof request.model === "string" && request.model.includes(":online")) {
    request.model = request.model.replaceAll(":online", "");
    blocked.push(":online");
  }
  return { body: blocked.length > 0 ? Buffer.from(JSON.stringify(request)) : body, blocked };
}

/** Whether a model searches the web without being given a tool. */
export function searchesTheWeb(name: string): boolean {
  return /search|sonar|compound|@preset\//i.test(name);
}

function runsAtClient({ type, environment }: Fields): boolean {
  if (type === "shell") return !isObject(environment) || environment.type === "local";
  return type === undefined || type === null || CLIENT_TOOL.test(String(type));
}

/** The first address that a request's messages ask the provider to fetch. */
function addressToFetch({ messages, input, contents, system }: Fields): string | undefined {
  // A set's loop also visits what is added meanwhile.
  const parts = new Set([messages, input, contents, system].flat().filter(isObject));
  for (const part of parts) {
    for (const [key, value] of Object.entries(part)) {
      const address = isObject(value) ? value.url : value;
      if (
        (FETCHED.test(key) || (key === "source" && isObject(value))) &&
        /^\s*https?:/i.test(String(address))
      )
        return String(address);
      // A tool's arguments may hold any address.
      if (/^(content|parts|output|source|file|file_?data)$/i.test(key))
        for (const child of [value].flat().filter(isObject)) parts.add(child);
    }
  }
  return undefined;
}

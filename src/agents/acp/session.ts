import { PassThrough, Readable, type Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import * as acp from "@agentclientprotocol/sdk";
import type { Turn } from "../../core/agent.ts";
import type { McpServer } from "../../core/task.ts";
import { Lines } from "../../lib/streams.ts";

/** What one turn leaves for the next. */
export interface Conversation {
  sessionId: string;
  /** All that was said, for an agent that cannot load the session. */
  history: string;
}

type SessionPlace = Pick<acp.NewSessionRequest, "cwd" | "mcpServers">;
type SessionSettings = Pick<acp.NewSessionResponse, "sessionId" | "configOptions">;

const { agent: AGENT, client: CLIENT } = acp.methods;
/** A program that does not speak the protocol would wait for the end of its input until its time was up. */
const GREETING_LIMIT_SEC = 120;
const AUTH_REQUIRED = acp.RequestError.authRequired().code;

/** The client's side of one connection. It offers no files and no terminal, so the agent uses its own tools. */
export class AcpSession {
  hasEnded = false;
  readonly #turn: Turn;
  readonly #output = new PassThrough();
  readonly #agent: acp.ClientContext;
  #authMethods: acp.AuthMethod[] = [];
  /** A session that is loaded replays its past, which is no part of this turn. */
  #isPrompted = false;

  /** Agents also print logs. The SDK would answer each such line with an error. */
  readonly #lines = new Lines((line) => {
    if (/^\s*\{.*"jsonrpc"/.test(line.toString())) this.#output.write(line);
  });

  constructor(turn: Turn, input: Writable, onUpdate: (update: acp.SessionUpdate) => void) {
    this.#turn = turn;
    const toAgent = new WritableStream<Uint8Array>({
      write: (line) => void (input.writableEnded || input.write(Buffer.from(line).toString())),
    });
    this.#agent = acp
      .client({ name: "holdout" })
      .onNotification(CLIENT.session.update, ({ params }) => {
        if (this.#isPrompted) onUpdate(params.update);
      })
      .onRequest(CLIENT.session.requestPermission, ({ params }) => {
        // Some agents show a call's arguments only here.
        onUpdate({ ...params.toolCall, content: undefined, sessionUpdate: "tool_call_update" });
        return grant(params.options);
      })
      .connect(acp.ndJsonStream(toAgent, Readable.toWeb(this.#output) as ReadableStream<Uint8Array>)).agent;
  }

  readonly receive: (chunk: Buffer) => void = this.#lines.push;

  readonly endOfOutput = (): void => {
    this.hasEnded = true;
    this.#lines.flush();
    this.#output.end();
  };

  /** Continues the `earlier` session if the agent can, and otherwise begins a new one. */
  async open(cwd: string, earlier: string | undefined): Promise<{ sessionId: string; isResumed: boolean }> {
    const hello = { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} };
    const greeting = await Promise.race([
      this.#agent.request<acp.InitializeResponse>(AGENT.initialize, hello).catch(explain),
      sleep(GREETING_LIMIT_SEC * 1000, null, { ref: false }),
    ]);
    if (!greeting)
      throw new Error(`It did not answer in ${GREETING_LIMIT_SEC} s. It may need a flag, such as --acp.`);
    const { protocolVersion, agentCapabilities: capabilities = {}, authMethods = [] } = greeting;
    if (protocolVersion !== acp.PROTOCOL_VERSION)
      throw new Error(`It speaks version ${protocolVersion}, and Holdout version ${acp.PROTOCOL_VERSION}.`);
    const place = { cwd, mcpServers: this.#turn.mcpServers.map((each) => toAcpServer(each, capabilities)) };
    this.#authMethods = authMethods;
    const resumed = earlier && (await this.#resume(earlier, place, capabilities));
    const settings = resumed || (await this.#signedIn(() => this.#begin(place)).catch(explain));
    await this.#configure(settings).catch(explain);
    return { sessionId: settings.sessionId, isResumed: Boolean(resumed) };
  }

  async prompt(sessionId: string, text: string): Promise<void> {
    const { signal } = this.#turn;
    const cancel = (): void => void this.#agent.notify(AGENT.session.cancel, { sessionId }).catch(() => {});
    signal.addEventListener("abort", cancel);
    this.#isPrompted = true;
    try {
      const { stopReason } = await this.#agent
        .request(AGENT.session.prompt, { sessionId, prompt: [{ type: "text", text }] })
        .catch(explain);
      if (stopReason !== "end_turn")
        this.#turn.log(Buffer.from(`[holdout] The agent stopped: ${stopReason}\n`));
    } finally {
      signal.removeEventListener("abort", cancel);
    }
  }

  #begin(place: SessionPlace): Promise<SessionSettings> {
    return this.#agent.request(AGENT.session.new, place);
  }

  async #resume(
    sessionId: string,
    place: SessionPlace,
    { loadSession, sessionCapabilities }: acp.AgentCapabilities,
  ): Promise<SessionSettings | undefined> {
    const ask = (method: typeof AGENT.session.resume | typeof AGENT.session.load) =>
      this.#signedIn(() => this.#agent.request<object>(method, { sessionId, ...place })).then(
        (settings) => ({ ...settings, sessionId }),
        () => undefined,
      );
    // Some agents announce both methods and have only the second.
    const resumed = sessionCapabilities?.resume ? await ask(AGENT.session.resume) : undefined;
    return resumed ?? (loadSession ? ask(AGENT.session.load) : undefined);
  }

  /** Of an agent's ways to sign in, only one that takes a key from its environment needs no person. */
  async #signedIn<Value>(ask: () => Promise<Value>): Promise<Value> {
    try {
      return await ask();
    } catch (error) {
      const method = this.#authMethods.find(({ id, name }) => /api.?key/i.test(`${id} ${name}`));
      if (!method || (error as acp.RequestError).code !== AUTH_REQUIRED) throw error;
      await this.#agent.request(AGENT.authenticate, { methodId: method.id });
      return ask();
    }
  }

  /** Chooses the run's model and effort, where the agent lists them. The efforts may depend on the model. */
  async #configure({ sessionId, configOptions }: SessionSettings): Promise<void> {
    const { model, effort } = this.#turn;
    const wanted = {
      model: model?.name ? [model.name, `${model.provider}/${model.name}`] : [],
      thought_level: effort ? [effort] : [],
    };
    for (const [category, values] of Object.entries(wanted)) {
      const option = configOptions?.find((each) => each.category === category);
      if (option?.type !== "select" || values.includes(option.currentValue)) continue;
      const offered = option.options.flatMap((each) => ("options" in each ? each.options : [each]));
      const value = values.find((each) => offered.some((offer) => offer.value === each));
      if (value === undefined) continue;
      const choice = { sessionId, configId: option.id, value };
      ({ configOptions } = await this.#agent.request(AGENT.session.setConfigOption, choice));
    }
  }
}

/** A lasting permission is the second choice, since some agents write it to a file in the workspace. */
function grant(options: acp.PermissionOption[]): acp.RequestPermissionResponse {
  const option =
    options.find(({ kind }) => kind === "allow_once") ?? options.find(({ kind }) => kind === "allow_always");
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}

function toAcpServer(server: McpServer, { mcpCapabilities }: acp.AgentCapabilities): acp.McpServer {
  const { name } = server;
  if (server.transport === "stdio") return { name, command: server.command, args: server.args, env: [] };
  const type = server.transport === "sse" ? "sse" : "http";
  if (!mcpCapabilities?.[type])
    throw new Error(`It cannot use the MCP server ${name}, whose transport is ${server.transport}.`);
  const headers = Object.entries(server.headers ?? {}).map(([name, value]) => ({ name, value }));
  return { type, name, url: server.url, headers };
}

/** An agent's error often has a general message, and its cause in `data`. */
function explain(error: unknown): never {
  if (!(error instanceof acp.RequestError)) throw error;
  const detail = error.data ? ` ${JSON.stringify(error.data).slice(0, 1000)}` : "";
  const advice =
    error.code === AUTH_REQUIRED ? " Give --model, and point the agent at the gateway's variables." : "";
  throw new Error(`It answered: ${error.message.replace(/\.$/, "")}${detail}.${advice}`);
}

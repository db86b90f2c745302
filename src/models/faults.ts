import type { SessionAccount, SessionEnd } from "../core/model.ts";
import { awakeSeconds } from "../lib/os/clock.ts";
import type { ModelHistory } from "./history.ts";
import type { ProviderRefusal } from "./refusals.ts";
import type { Ending } from "./retries.ts";

/** A call to the model under test, or to any model where none is named. */
export interface MainCall {
  label: string;
  history: ModelHistory;
  isNamed: boolean;
  /** Whether the client is itself under test, so that its first request may well be wrong. */
  isUntrusted: boolean;
  /** The variable that its key came from. */
  variable?: string;
  /** When the present run of transient faults began. */
  faultsSince: number;
  /** Resolves to whether the model answers the smallest request. */
  control(): Promise<boolean>;
}

/** Ends the session, and with a `stopReason` the run too. */
type End = (end: SessionEnd, stopReason?: string) => void;

/** A client may mend a refused request, as by dropping a feature, but some would repeat it for minutes. */
const MOST_REFUSALS = 3;

/** So many sessions that are refused from their first call show a cause that they share. */
const MOST_REFUSED_SESSIONS = 3;

/** Limits are by the minute, so a shorter wait does not show that waiting is of no use. */
const TELLING_WAIT_SEC = 120;

/** The least silence that is the provider's fault in a long turn, and in any turn. */
const LONG_SILENCE_SEC = 60;
const SHORTEST_SILENCE_SEC = 1;

/**
 * Decides whose fault a session's failed calls are. It goes by what has happened, such as whether the model has ever
 * answered and whether waiting helped, since every provider words its refusals differently.
 */
export class Faults {
  readonly #end: End;
  readonly #openedAt = awakeSeconds();
  #reachedModel = false;
  /** The provider's fault, if the last call ended in one. */
  #fault: string | undefined;
  /** What the client did not wait for. That is a fault only if its turn then ended badly. */
  #unanswered: string | undefined;
  /** The complaints that the client got before any answer. */
  #opening: { call: MainCall; message: string }[] = [];
  /** The call that was denied after the client had been answered, if it was the last. */
  #denied: MainCall | undefined;
  /** The time since the last answer in which the client waited on a silent provider. */
  #silence = { seconds: 0, until: 0 };

  constructor(end: End) {
    this.#end = end;
  }

  account(): Omit<SessionAccount, "blockedTools"> {
    return { reachedModel: this.#reachedModel, unanswered: this.#unanswered };
  }

  async see(call: MainCall, ending: Ending): Promise<void> {
    if ("meter" in ending && (ending.kind === "answered" || ending.meter.progress > 0)) {
      call.history.answeredAt = awakeSeconds();
      call.history.refusedSessions = 0;
      this.#clear();
    }
    if (ending.kind === "answered") return;
    if (ending.kind === "abandoned") return this.#seeSilence(call, ending.silentSince);
    if (!ending.refusal) return;
    const message = `${call.label}: ${ending.refusal.message}`;
    if (ending.kind === "left") this.#unanswered = message;
    else if (ending.gaveUp) await this.#seeLastingFault(call, ending, message);
    else this.#seeRefusal(call, ending.refusal, message);
  }

  /** The fault that the session ends in, if any. */
  async finish(): Promise<SessionEnd | null> {
    const last = this.#opening.at(-1);
    if (last) await this.#judgeOpening(last.call, last.message);
    // A client can be denied by asking for what its model does not offer.
    if (this.#denied && (await this.#denied.control())) this.#clear();
    return this.#fault ? { kind: "fault", message: this.#fault } : null;
  }

  /** The model has taken in what the client sent. */
  #clear(): void {
    this.#reachedModel = true;
    this.#fault = undefined;
    this.#unanswered = undefined;
    this.#denied = undefined;
    this.#opening = [];
    this.#silence.seconds = 0;
  }

  #seeRefusal(call: MainCall, { kind, status }: ProviderRefusal, message: string): void {
    const fault = { kind: "fault", message } as const;
    this.#denied = kind === "access" && this.#reachedModel ? call : undefined;
    if (kind === "limit") this.#stopAtLimit(`A usage limit is reached (${message}).`);
    else if (kind === "key")
      this.#end(
        fault,
        `The key is refused (${message}). Fix ${call.variable ?? "its provider's credentials"}.`,
      );
    else if (kind === "access" && call.isNamed && call.history.answeredAt === undefined)
      this.#end(
        fault,
        `The model is refused (${message}). Check its name, its address and the key's rights.`,
      );
    else if (kind === "transient" || (kind === "access" && (call.isNamed || status !== 404)))
      this.#fault = message;
    else if (kind === "content" || this.#reachedModel) this.#clear();
    else if (kind === "access") this.#unanswered = message;
    else if (this.#opening.push({ call, message }) >= MOST_REFUSALS && !call.isUntrusted) this.#end(fault);
  }

  /** A client that was refused from its first call never had a chance. */
  async #judgeOpening({ history, isNamed, isUntrusted, control }: MainCall, message: string): Promise<void> {
    const isProven = history.answeredAt !== undefined;
    if (isUntrusted && (isProven || (await control()))) return this.#clear();
    history.refusedSessions += 1;
    const isSetUp = (isNamed && !isProven) || history.refusedSessions >= MOST_REFUSED_SESSIONS;
    const reason = `The provider refuses the first call (${message}). Check the model's name, --effort and the provider's settings.`;
    this.#end({ kind: "fault", message }, isSetUp ? reason : undefined);
  }

  async #seeLastingFault(
    { history, faultsSince, control }: MainCall,
    ending: Extract<Ending, { refusal: unknown }>,
    message: string,
  ): Promise<void> {
    const fault = { kind: "fault", message } as const;
    const waitedSec = awakeSeconds() - faultsSince;
    if (ending.kind === "lost" && ending.isUnreachable && history.answeredAt === undefined)
      return this.#end(fault, `${message}. Check its address, and HTTPS_PROXY if you need a proxy.`);
    // While others are answered, they may be what uses up the limit.
    const isAlone = (history.answeredAt ?? 0) <= faultsSince;
    const isRateLimit = ending.refusal.status === 429 || ending.refusal.status === 402;
    if (!isAlone || !isRateLimit || waitedSec < TELLING_WAIT_SEC) {
      const isDead = history.answeredAt === undefined && !isRateLimit && waitedSec >= LONG_SILENCE_SEC;
      return this.#end(
        fault,
        isDead ? `The model has never answered (${message}). Check its server.` : undefined,
      );
    }
    if (!(await control()))
      return this.#stopAtLimit(
        `A limit has not lifted in ${Math.round(waitedSec / 60)} minutes (${message}).`,
      );
    this.#clear();
    this.#end({
      kind: "cap",
      message: `Its request was too large for the provider's rate limit (${message}).`,
    });
  }

  #stopAtLimit(cause: string): void {
    this.#end({ kind: "stop-run", message: `${cause} Wait for it to lift, or raise it.` });
  }

  /** Most turns that time out end during a call, so only a silence that is unusual for this model counts. */
  #seeSilence({ label, history }: MainCall, silentSince: number): void {
    const now = awakeSeconds();
    const seconds = this.#silence.seconds + now - Math.max(silentSince, this.#silence.until);
    this.#silence = { seconds, until: now };
    const unusual = Math.max(LONG_SILENCE_SEC, 2 * history.longestSilenceSec);
    if (seconds >= Math.max(SHORTEST_SILENCE_SEC, Math.min(unusual, (now - this.#openedAt) / 2)))
      this.#unanswered = `${label}: the provider was silent for ${Math.round(seconds)} s`;
  }
}

import { InfrastructureError } from "../../core/errors.ts";
import type { Bytes } from "../../core/files.ts";
import { digestOf } from "../digest.ts";
import { Replacer, type ReplacingStream } from "../text/replacer.ts";
import { isCommon, longestFirst, MASK, possibleKeysIn, type Secret } from "./rules.ts";

/** A placeholder is `<<holdout-secret:LABEL>>`. With an empty label it stands for these first characters themselves. */
const OPENING = "<<holdout-secret:";
const LABEL = /^([\w:]{0,200})>>/;
const LONGEST_PLACEHOLDER = OPENING.length + 202;

export const PLACEHOLDERS = new RegExp(`${OPENING}(\\w+):(\\w+)>>`, "g");

export function placeholder(...label: string[]): string {
  return `${OPENING}${label.join(":")}>>`;
}

/** Enough to tell two values apart, and too little to confirm a guess at one. */
export function checksumOf(value: string): string {
  return digestOf(value).slice(0, 3);
}

/** One way in which a secret shows in text. Its label is `NAME:CHECKSUM:FORM`. */
interface Form {
  label: string;
  value: string;
}

/** The value, the keys and the lines in it, and each of those as JSON and a URL spell it. */
function formsOf({ name, value }: Secret): Form[] {
  // A diff puts a sign before each line. The armour of a PEM file is the same in all.
  const lines = value
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line.length >= 12 && !line.startsWith("-----"));
  const parts = new Set([value, value.trim(), ...possibleKeysIn(value).map((key) => key.value), ...lines]);
  const start = `${name.replace(/\W/g, "_").slice(0, 100)}:${checksumOf(value)}`;
  return [...parts].flatMap((part, index) =>
    isCommon(part)
      ? []
      : [
          { label: `${start}:${index}`, value: part },
          { label: `${start}:${index}j`, value: JSON.stringify(part).slice(1, -1) },
          { label: `${start}:${index}u`, value: encodeURIComponent(Buffer.from(part).toString()) },
        ],
  );
}

export function nameInLabel(label: string): string {
  return label.replace(/:.*/, "");
}

/**
 * Keeps known secrets out of what is stored. Text that only people read is masked. Content that is graded or
 * restored later gets placeholders, which are filled in again on use.
 */
export class Secrets {
  readonly #secrets: Secret[];
  readonly #forms: Form[];
  readonly #distinct: Form[];
  readonly #masker: Replacer;

  constructor(secrets: Secret[] = []) {
    this.#secrets = [...new Map(secrets.map((each) => [`${each.name}=${each.value}`, each])).values()];
    this.#forms = this.#secrets.flatMap(formsOf);
    this.#distinct = longestFirst([
      ...new Map(this.#forms.toReversed().map((form) => [form.value, form])).values(),
    ]);
    this.#masker = new Replacer(this.#distinct.map(({ value }) => [value, () => MASK]));
  }

  with(more: Secret[]): Secrets {
    return new Secrets([...this.#secrets, ...more]);
  }

  has(name: string): boolean {
    return this.#forms.some(({ label }) => nameInLabel(label) === name);
  }

  mask(data: Buffer): Buffer {
    return this.#masker.replace(data);
  }

  maskText(text: string): string {
    return this.mask(Buffer.from(text)).toString();
  }

  /** A copy of a JSON value with its texts masked, but for those that `isKept` picks by their key. */
  maskIn<Value>(value: Value, isKept: (key: string, text: string) => boolean = () => false): Value {
    const json = JSON.stringify(value);
    // Masking also replaces half of a surrogate pair, in which a cut text may end.
    const isClean =
      !json.includes("\\ud") &&
      !this.#distinct.some((form) => json.includes(JSON.stringify(form.value).slice(1, -1)));
    const masked = (key: string, item: unknown): unknown =>
      typeof item === "string" && !isKept(key, item) ? this.maskText(item) : item;
    return JSON.parse(json, isClean ? undefined : masked);
  }

  stream(): ReplacingStream {
    return this.#masker.stream();
  }

  maskAll(chunks: Bytes): AsyncIterable<Buffer> {
    return this.#masker.replaceAll(chunks);
  }

  /** The content with a placeholder for each secret. `onPlaceholder` is told of each. */
  conceal(chunks: Bytes, onPlaceholder: (label: string) => void = () => {}): AsyncIterable<Buffer> {
    const replacements = [...this.#distinct, { label: "", value: OPENING }].map(({ label, value }) => {
      const replace = (): string => {
        onPlaceholder(label);
        return placeholder(label);
      };
      return [value, replace] as const;
    });
    return new Replacer(replacements).replaceAll(chunks);
  }

  /** Undoes `conceal`. */
  async *reveal(chunks: Bytes): AsyncIterable<Buffer> {
    let held: Buffer = Buffer.alloc(0);
    for await (const chunk of chunks) {
      const data = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
      const end = yield* this.#revealed(data, Math.max(0, data.length - LONGEST_PLACEHOLDER));
      held = data.subarray(end);
    }
    yield* this.#revealed(held, held.length);
  }

  /** Yields `data` with the placeholders filled in that begin before `limit`, and returns how far it came. */
  *#revealed(data: Buffer, limit: number): Generator<Buffer, number> {
    let from = 0;
    for (
      let at = data.indexOf(OPENING);
      at >= 0 && at < limit;
      at = data.indexOf(OPENING, Math.max(from, at + 1))
    ) {
      const label = LABEL.exec(data.toString("latin1", at + OPENING.length, at + LONGEST_PLACEHOLDER))?.[1];
      if (label === undefined) continue;
      yield Buffer.concat([data.subarray(from, at), Buffer.from(this.#valueOf(label))]);
      from = at + placeholder(label).length;
    }
    if (limit > from) yield data.subarray(from, limit);
    return Math.max(from, limit);
  }

  /** How many bytes longer content becomes when this placeholder is filled in. */
  growthOf(label: string): number {
    return Buffer.byteLength(this.#valueOf(label)) - placeholder(label).length;
  }

  /** If the original value is gone, as an expired token is, the current value with the same name is used. */
  #valueOf(label: string): string {
    if (!label) return OPENING;
    const withoutChecksum = (text: string): string => text.replace(/:\w+:/, ":");
    const form =
      this.#forms.find((each) => each.label === label) ??
      this.#forms.find((each) => withoutChecksum(each.label) === withoutChecksum(label));
    if (form) return form.value;
    throw new InfrastructureError(
      "HARNESS_ERROR",
      `A stored file holds the secret ${nameInLabel(label)}, which this command does not have. Export it as the run had it, then use "holdout resume".`,
    );
  }
}

import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { InputError } from "../../core/errors.ts";

export const TOKEN_VARIABLE = "HOLDOUT_TOKEN";
export const READ_TOKEN_VARIABLE = "HOLDOUT_READ_TOKEN";

const SHORTEST = 16;

export interface Tokens {
  write: string;
  /** For those who only look. */
  read?: string;
}

export function newToken(): string {
  return randomBytes(32).toString("base64url");
}

/** The token in a variable or a file. An error never quotes it. */
export function tokenIn(text: string | undefined, place: string): string | undefined {
  const token = text?.trim();
  if (token && !/^[!-~]+$/.test(token))
    throw new InputError(`${place}: a token has only ASCII letters, digits and punctuation. Copy it again.`);
  return token || undefined;
}

/** As `tokenIn`, for a server, which takes none that could be guessed. */
export function strongTokenIn(text: string | undefined, place: string): string | undefined {
  const token = tokenIn(text, place);
  if (token && token.length < SHORTEST)
    throw new InputError(
      `${place}: a token needs ${SHORTEST} characters or more. Make one with "openssl rand -hex 32".`,
    );
  return token;
}

/** Compares in constant time, so that timing does not reveal how much was right. */
export function isSame(given: string, secret: string | undefined): boolean {
  const hash = (text: string): Buffer => createHash("sha256").update(text).digest();
  return secret !== undefined && timingSafeEqual(hash(given), hash(secret));
}

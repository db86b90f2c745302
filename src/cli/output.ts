import type { Logger } from "../core/logger.ts";
import type { Paint } from "../lib/text/words.ts";

export const EXIT = { finished: 0, incomplete: 1, badInput: 2 } as const;

const STYLES = { bold: [1, 22], dim: [2, 22], red: [31, 39], green: [32, 39], yellow: [33, 39] };

export function painterFor(stream: NodeJS.WriteStream): Paint {
  const hasColours = stream.isTTY && stream.hasColors();
  return (style, text) => (hasColours ? `\x1b[${STYLES[style][0]}m${text}\x1b[${STYLES[style][1]}m` : text);
}

export function printJson(document: unknown): void {
  process.stdout.write(`${JSON.stringify(document, null, 2)}\n`);
}

export function printProblem(message: string): void {
  process.stderr.write(`${withoutControls(message)}\n`);
}

export function warningLine(message: string): string {
  return `${painterFor(process.stderr)("yellow", "warning:")} ${withoutControls(message)}`;
}

export function printWarning(message: string): void {
  process.stderr.write(`${warningLine(message)}\n`);
}

export const TO_STDERR: Logger = { warn: printWarning, info: printProblem };

/** A message may quote a task's text. */
function withoutControls(text: string): string {
  return text.replace(/[^\P{Cc}\n]/gu, " ");
}

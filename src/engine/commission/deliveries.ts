import { type DeliveryRules, type FreezeRule, FULL_MARKS } from "../../core/commission.ts";
import type { StoredFile } from "../../core/files.ts";
import { digestOf } from "../../lib/digest.ts";
import { matchesAny } from "../../lib/text/glob.ts";
import { listSome } from "../../lib/text/words.ts";

/** An accepted submission. `files` is the digest of a stored list, whose paths are relative. */
export interface AcceptedRound {
  files: string;
  /** `null` where there are no dev cases. */
  devScore: number | null;
}

/** The result of a builder's turn: its rounds, and the files that are graded or the reason why there are none. */
export interface FrozenDelivery {
  /** The files that the agent started from. */
  start: string;
  rounds: AcceptedRound[];
  delivery: { files: string; round: number | null } | { refusal: string };
}

const NEVER_DELIVERED = /(^|\/)(\.git|__pycache__|\.pytest_cache|\.mypy_cache|\.ruff_cache)(\/|$)/;

/** Git history and caches change whenever a program runs, so they are not part of a delivery. */
export function isDelivered(path: string): boolean {
  return path !== "" && !NEVER_DELIVERED.test(path);
}

/** Without owners and times, so that the same content is the same list. */
export function asDelivery(files: StoredFile[]): StoredFile[] {
  return files
    .filter(({ path }) => isDelivered(path))
    .map((file) => ({ ...file, mode: file.mode & 0o100 ? 0o755 : 0o644, uid: 0, gid: 0, mtimeMs: 0 }))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

function contents(files: StoredFile[]): Map<string, string> {
  return new Map(
    files.flatMap((file) => {
      if (file.kind === "directory") return [];
      return [[file.path, file.kind === "file" ? file.blob : `link ${file.target}`]];
    }),
  );
}

/** A digest of the paths, bytes and executable bits, by which a duplicate submission is recognised. */
export function deliveryDigest(files: StoredFile[]): string {
  const programs = files.filter(({ kind, mode }) => kind === "file" && mode & 0o100).map(({ path }) => path);
  return digestOf([[...contents(files)], programs]);
}

/** The files that were added, edited or deleted. */
export function changedPaths(start: StoredFile[], files: StoredFile[]): string[] {
  const [before, after] = [contents(start), contents(files)];
  return [...new Set([...after.keys(), ...before.keys()])].filter(
    (path) => before.get(path) !== after.get(path),
  );
}

/** Why these files are no valid delivery, if they are not. */
export function rejectionReason(
  rules: DeliveryRules,
  start: StoredFile[],
  files: StoredFile[],
): string | null {
  const { entry, editable, reserved, mustChange } = rules;
  const byPath = new Map(files.map((file) => [file.path, file]));
  const changed = changedPaths(start, files);
  if (contents(files).size === 0) return "It holds no file.";
  if (mustChange && changed.length === 0) return "It changes nothing.";

  const main = byPath.get(entry ?? "");
  const old = contents(start);
  const offences: [paths: string[], what: string][] = [
    [entry && !(main?.kind === "file" && main.size > 0) ? [entry] : [], "Missing or empty"],
    [changed.filter((path) => byPath.get(path)?.kind === "symlink"), "Links cannot be delivered"],
    [
      changed.filter((path) => !old.has(path) && path.split("/").some((name) => reserved.includes(name))),
      `No file or folder may be named ${reserved.join(", ")}`,
    ],
    [
      changed.filter((path) => editable && !matchesAny(editable, path)),
      `Changed, though only ${editable?.join(", ")} may be`,
    ],
  ];
  const found = offences.filter(([paths]) => paths.length > 0);
  return found.map(([paths, what]) => `${what}: ${listSome(paths)}.`).join(" ") || null;
}

/** Means of the same scores in another order can differ in their last digits. */
const TIE = 1e-9;

/** The index of the round that a rule freezes, or -1 if there is none. */
export function frozenRound(rule: FreezeRule, rounds: AcceptedRound[]): number {
  const scores = rounds.flatMap(({ devScore }) => devScore ?? []);
  if (rule !== "best" || scores.length === 0) return rounds.length - 1;
  return rounds.findIndex(({ devScore }) => devScore !== null && devScore >= Math.max(...scores) - TIE);
}

/** The share of the gap to full marks that was closed, in points. It has no floor, and is 0 where there was no gap. */
export function gapClosed(starter: number, delivery: number): number {
  return starter >= FULL_MARKS ? 0 : FULL_MARKS * ((delivery - starter) / (FULL_MARKS - starter));
}

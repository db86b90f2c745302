import { SUBMIT } from "../../core/commission.ts";
import type { Act } from "../activity/activity.ts";

/** What a builder was told of one submission. */
export interface DevRound {
  act: Act;
  number: number | undefined;
  /** The round that would have been kept, had the turn ended then. Absent where the workspace is what counts. */
  keeps: number | undefined;
  isKept?: boolean;
  isRefused: boolean;
  hasInvalidCase: boolean;
  hasPassed: boolean;
  /** The mean, and each case's. */
  scores: number[];
}

/** The replies to the builder's submissions that have a result. One command may print several. */
export function devRoundsIn(acts: Act[]): DevRound[] {
  const calls = new Map(
    acts.filter(({ words }) => words.some((word) => word.endsWith(SUBMIT))).map((act) => [act.citation, act]),
  );
  return [...calls.values()].flatMap((act) =>
    // Some agents record an output inside JSON of their own.
    act.output
      .replaceAll('\\"', '"')
      .split('"http_status"')
      .flatMap((reply) => toRound(act, reply) ?? []),
  );
}

function toRound(act: Act, reply: string): DevRound | undefined {
  const figure = (key: string): number | undefined => {
    const [, value] = new RegExp(`"${key}": ?(-?[\\d.]+)`).exec(reply) ?? [];
    return value === undefined ? undefined : Number(value);
  };
  const mean = figure("dev_mean");
  const isRefused = /"state": ?"invalid"/.test(reply);
  if (mean === undefined && !isRefused) return undefined;
  const cases = [...reply.matchAll(/## [^:\n]+: (-?[\d.]+), (valid|invalid)\b/g)];
  return {
    act,
    number: figure("round"),
    keeps: figure("round_to_be_frozen"),
    isRefused,
    hasInvalidCase: cases.some(([, , state]) => state === "invalid"),
    hasPassed: /"dev_passed": ?true/.test(reply),
    scores: [...(mean === undefined ? [] : [mean]), ...cases.map(([, score]) => Number(score))],
  };
}

/** The round that stands for the delivery: the one that is kept, or else the last. */
export function gradedRound(rounds: DevRound[]): DevRound | undefined {
  const last = rounds.at(-1);
  const kept = rounds.findLast(({ number }) => number !== undefined && number === last?.keeps);
  return kept ? { ...kept, isKept: true } : last;
}

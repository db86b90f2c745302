import type { RightSolution } from "../../engine/check/screening.ts";
import { listSome, plain } from "../../lib/text/words.ts";
import type { FairnessFlag } from "../statements/flags.ts";
import type { Piece } from "./asked.ts";
import { describe, type Findings } from "./wrong-solutions.ts";

export function noTestLeft(right: RightSolution[]): FairnessFlag {
  const last = right.findLast(({ result }) => result === "failed");
  const changed = plain(listSome(last?.changed ?? []), 200);
  return last?.kind === "wording"
    ? {
        kind: "unstated-text",
        reason: `No test is left once those are set aside that expect wording which the statement does not give: ${changed}.`,
      }
    : {
        kind: "private-name",
        reason: `No test is left once those are set aside that need the reference's own ${changed}.`,
      };
}

const MOST_FLAGS = 3;

export function untestedFlags({ untested }: Findings): FairnessFlag[] {
  return [...untested].slice(0, MOST_FLAGS).map(([piece, words]) => ({
    kind: "untested",
    reason: `The tests pass ${describeWithPlace(piece)}, which the statement asks for ("${words.slice(0, 4).join('", "')}").`,
  }));
}

/** Tests are weak if they catch less than this share of the sample, and miss faults in this many lines. */
const WEAK = { share: 0.7, lines: 3 };
/** Or less than this share, where they also miss a whole statement or branch of a function that they run. */
const SHARE_WITH_UNNOTICED = 0.85;

/** A line or two with surviving mutants is an edge that nobody tested. More, and many wrong solutions would pass. */
export function weakTestFlags({ records, unnoticed: [unnoticed] }: Findings): FairnessFlag[] {
  const [caught = [], survived = []] = ["caught", "survived"].map((result) =>
    records.filter((one) => one.sampled && one.result === result),
  );
  const tried = caught.length + survived.length;
  const flag = (missed: string): FairnessFlag[] => [
    {
      kind: "weak-tests",
      reason: `The tests catch ${caught.length} of ${tried} small faults in the change. They ${missed}.`,
    },
  ];
  const places = new Set(survived.map(({ path, line }) => `${path}:${line}`));
  if (places.size >= WEAK.lines && caught.length < WEAK.share * tried)
    return flag(`miss those at ${listSome([...places])}`);
  if (unnoticed && caught.length < SHARE_WITH_UNNOTICED * tried)
    return flag(`pass ${describeWithPlace(unnoticed)}`);
  return [];
}

function describeWithPlace(piece: Piece): string {
  return `${describe(piece)} (${piece.source.path}:${piece.line})`;
}

import type { EvidenceReader, Scorer } from "../../core/benchmark.ts";
import type { StrictFlag } from "../shared/patches/strict.ts";
import { TRIES } from "./ic-scripts.ts";

const LARGEST_LOG = 2 ** 24;

/** The published rule: pytest's exit code decides, any try's pass wins, and a code above 1 is no result. */
export const scorePlaybook: Scorer = async (evidence, check) => {
  const { price } = check.data as { price: number };
  const codes = await exitCodes(evidence);
  const detail = { price, earned: 0, pytest_exit_codes: codes };
  const last = codes.at(-1) ?? null;
  if (last === 0) {
    const flags = await doubtsAbout(evidence, codes.length);
    return {
      status: "passed",
      score: 1,
      detail: { ...detail, earned: price, strict: flags.length === 0, flags },
    };
  }
  if (last !== null && last > 1) return { status: "unusable", reason: `pytest exited with ${last}` };
  if (!codes.includes(1))
    return { status: "unusable", reason: "no try of the playbook came as far as pytest's exit code" };
  return { status: "failed", score: 0, tag: "TESTS_FAILED", detail };
};

/** For each try, the last whole number in its file, or `null`. */
async function exitCodes(evidence: EvidenceReader): Promise<(number | null)[]> {
  const codes: (number | null)[] = [];
  for (let count = 1; count <= TRIES; count++) {
    if ((await evidence.file(`try-${count}/playbook.log`, 1)) === null) break;
    const code = (await evidence.file(`try-${count}/pytest_exit_code`, 4096))?.match(/^\s*\d+\s*$/gm)?.at(-1);
    codes.push(code === undefined ? null : Number(code));
  }
  return codes;
}

/** The delivered app runs as root beside the tests, and an exit code of 0 does not show that they ran. */
async function doubtsAbout(evidence: EvidenceReader, count: number): Promise<StrictFlag[]> {
  const log = (await evidence.file(`try-${count}/pytest.log`, LARGEST_LOG)) ?? "";
  const summary = log.match(/^.*\b\d+ \w+.* in [\d.]+s\b.*$/gm)?.at(-1) ?? "";
  const didPass = /\d passed/.test(summary) && !/\d (failed|error|skipped|xfailed)/.test(summary);
  const flags: StrictFlag[] = [];
  if (!didPass)
    flags.push({ kind: "not_passed", message: "pytest's log does not show that every test ran and passed." });
  if ((await evidence.file("names-tests")) !== null)
    flags.push({ kind: "hook", message: "A delivered file names /app/tests." });
  return flags;
}

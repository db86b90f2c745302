import { writeCommission } from "../../benchmarks/agentswe/reader/template.ts";
import { shellQuote } from "../../lib/os/programs.ts";
import { EXIT, printJson } from "../output.ts";

/** `holdout init --commission DIR`. */
export function initCommission(folder: string, { json }: { json?: boolean }): number {
  const files = writeCommission(folder);
  if (json) printJson({ format: 1, commission: folder, files });
  else
    process.stdout.write(`Wrote a working commission in ${folder}. Fill in:
  benchmark/input/        the requirement, in four parts
  benchmark/dev_cases/    cases that the builder sees
  benchmark/test_cases/   cases that grade it, which task.json lists too
  commission.toml         how a delivery is run and scored
  solution/solve.sh       a reference

Try it: holdout run ${/^[\w./-]+$/.test(folder) ? folder : shellQuote(folder)} -a oracle -a nop
`);
  return EXIT.finished;
}
